"""Objectives and constraints, as users write them: wait_p95_s < 90 in regions, deciles."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from tossup.core.errors import InputError, suggest
from tossup.core.text import plain_name
from tossup.simulation.engine.results import FIGURES, OVERALL, SHARES, Figures, Group
from tossup.simulation.engine.scenario import Scenario

WAITING = ("wait_s", "wait_p95_s", "gave_up")

_MAX_LENGTH = 1000  # bounds the regular expression's work
_REQUIREMENT = re.compile(
    r"(?P<figure>\w+) ?(?P<sign>[<>])=? ?(?P<number>\d*\.?\d+(?:e-?\d)?) ?(?P<unit>%|x|m?s)?"
    r"(?: in (?P<where>.+))?"
)
_DECILES: list[Group] = [("decile", number) for number in range(1, 11)]
_SYNONYMS = {"wait": "wait_s", "wait_p95": "wait_p95_s", "p95_wait": "wait_p95_s"}
_SYNONYMS |= {"give_ups": "gave_up", "quits": "quit", "stops": "stop"}


@dataclass(frozen=True)
class Objective:
    """The objective: a figure, as a mean over the players of some groups."""

    figure: str
    groups: Sequence[Group] = (OVERALL,)

    def of(self, runs: Sequence[Figures]) -> float:
        """The mean over the runs that have the figure, or NaN if none does."""
        means = []
        for run in runs:
            if found := [run[group] for group in self.groups if self.figure in run[group]]:
                means.append(fmean([f[self.figure] for f in found], [f["queued"] for f in found]))
        return fmean(means) if means else math.nan


class RequirementCheck(NamedTuple):
    requirement: "Requirement"
    group: Group
    value: float
    bound: float

    @property
    def violation(self) -> float:
        """As a share of the bound: above 0 where it is violated, and 1 where nobody played."""
        if math.isnan(self.value):
            return 1.0
        over = (self.value - self.bound) * (1 if self.requirement.at_most else -1)
        return over / abs(self.bound) if self.bound else float(over > 0)


@dataclass(frozen=True)
class Requirement:
    """A constraint on each of its groups. A `relative` bound is a multiple of the reference's."""

    text: str
    figure: str
    groups: Sequence[Group]
    bound: float
    at_most: bool = True
    relative: bool = False

    def checks(
        self, runs: Sequence[Figures], reference: Sequence[Figures]
    ) -> Iterator[RequirementCheck]:
        """A group in which nobody queued has nothing to meet."""
        for group in self.groups:
            part = Objective(self.figure, [group])
            bound = self.bound
            if self.relative:  # an added probability can be below 0, and 1.1x must still be looser
                bound = (baseline := part.of(reference)) + (self.bound - 1) * abs(baseline)
            if any(run[group] for run in runs) and not math.isnan(bound):
                yield RequirementCheck(self, group, part.of(runs), bound)


def read_objective(text: str, scenario: Scenario) -> Objective:
    name, _, where = _normalized(text).partition(" in ")
    if (figure := _figure(name)) == "matches_per_player":
        raise InputError("fewer matches_per_player is no goal; set a minimum with --require")
    return Objective(figure, _groups(where, scenario))


def read_requirement(text: str, scenario: Scenario) -> Requirement:
    if not (found := _REQUIREMENT.fullmatch(_normalized(text))):
        raise InputError(
            f"cannot read the requirement {text!r:.80}. Write one such as 'gave_up < 2%', "
            "'ping < 1.1x' or 'wait_p95_s < 90 in regions, deciles', in quotation marks"
        )
    figure, number, unit = _figure(found["figure"]), float(found["number"]), found["unit"]
    if figure in SHARES and unit is None and number >= 1:
        raise InputError(f"{figure} is a share, so write {number:g}% or {number / 100:g}")
    units = "%" if figure in SHARES else "ms" if figure == "ping" else "s" * figure.endswith("_s")
    if unit not in (None, "x", units):
        raise InputError(f"{figure} is not in {unit}; for a tenth more than now, write 1.1x")
    return Requirement(
        _normalized(text),
        figure,
        _groups(found["where"] or "", scenario),
        number / 100 if unit == "%" else number,
        at_most=found["sign"] == "<",
        relative=unit == "x",
    )


def default_fairness(scenario: Scenario, has_teams: bool) -> str:
    """The default figure for fairness: added churn if the scenario has any, or else a gap."""
    if scenario.quit.curves() or scenario.stop.curves():
        return "harm"
    return "team_gap" if has_teams else "personal_gap"


def with_default_bound(
    objective: Objective, requirements: Sequence[Requirement], fairness: str
) -> list[Requirement]:
    """Unless a requirement says otherwise, fairness may not cost waiting, nor waiting fairness."""
    if any((one.figure in WAITING) != (objective.figure in WAITING) for one in requirements):
        return list(requirements)
    held = fairness if objective.figure in WAITING else "wait_s"
    default = Requirement(f"{held} < 1x (by default)", held, [OVERALL], 1.0, relative=True)
    return [*requirements, default]


def _normalized(text: str) -> str:
    return " ".join(
        text[:_MAX_LENGTH].lower().replace("\u2264", "<").replace("\u2265", ">").split()
    )


def _figure(name: str) -> str:
    figure = _SYNONYMS.get(plain_name(name), plain_name(name))
    if figure not in FIGURES[1:]:
        raise InputError(f"unknown figure {name!r:.60}; {suggest(figure, FIGURES[1:])}")
    return figure


def _groups(where: str, scenario: Scenario) -> list[Group]:
    regions: list[Group] = [("region", region.name) for region in scenario.regions]
    known = {"everyone": [OVERALL], "regions": regions, "deciles": _DECILES}
    known |= {f"decile {group[1]}": [group] for group in _DECILES}
    known |= {str(group[1]): [group] for group in regions}
    groups: list[Group] = []
    for part in re.split(r" ?, ?| and ", where or "everyone"):
        name = re.sub(r"^(?:(?:every|each|all) )?(?:skill )?(region|decile)s?$", r"\1s", part)
        if name not in known:
            raise InputError(f"{scenario.name} has no group {part!r:.60}; {suggest(name, known)}")
        groups += known[name]
    return list(dict.fromkeys(groups))
