"""What tuning aims for and must meet, as people write it: wait_p95_s < 90 in regions, deciles."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from tossup.core.errors import InputError, suggest
from tossup.core.text import plain_name
from tossup.simulation.engine.figures import FIGURES, OVERALL, SHARES, Figures, Group
from tossup.simulation.engine.scenario import Scenario

WAITING = ("wait_s", "wait_p95_s", "gave_up")

_MAX_LENGTH = 1000
_REQUIREMENT = re.compile(
    r"(?P<figure>\w+) ?(?P<sign>[<>])=? ?(?P<number>\d*\.?\d+(?:e-?\d)?) ?(?P<unit>%|x|m?s)?"
    r"(?: in (?P<where>.+))?"
)
_DECILES: list[Group] = [("decile", number) for number in range(1, 11)]
_OTHER_NAMES = {"wait": "wait_s", "wait_p95": "wait_p95_s", "p95_wait": "wait_p95_s"}
_OTHER_NAMES |= {"give_ups": "gave_up", "quits": "quit", "stops": "stop"}


@dataclass(frozen=True)
class Goal:
    """A figure, as a mean over the players of some groups."""

    figure: str
    groups: Sequence[Group] = (OVERALL,)

    def of(self, runs: Sequence[Figures]) -> float:
        """Over the runs in which anybody had it, and NaN if there are none."""
        means = []
        for run in runs:
            if found := [run[group] for group in self.groups if self.figure in run[group]]:
                means.append(fmean([f[self.figure] for f in found], [f["queued"] for f in found]))
        return fmean(means) if means else math.nan


class Check(NamedTuple):
    requirement: "Requirement"
    group: Group
    value: float
    bound: float

    @property
    def miss(self) -> float:
        """As a share of the bound: above 0 where it is missed, and 1 where nobody played."""
        if math.isnan(self.value):
            return 1.0
        over = (self.value - self.bound) * (1 if self.requirement.at_most else -1)
        return over / abs(self.bound) if self.bound else float(over > 0)


@dataclass(frozen=True)
class Requirement:
    """A bound that each of its groups must keep. A `relative` one is times the reference's."""

    text: str
    figure: str
    groups: Sequence[Group]
    bound: float
    at_most: bool = True
    relative: bool = False

    def checks(self, runs: Sequence[Figures], reference: Sequence[Figures]) -> Iterator[Check]:
        """A group in which nobody queued has nothing to meet."""
        for group in self.groups:
            part = Goal(self.figure, [group])
            bound = self.bound
            if self.relative:  # a mean chance can be below 0, and 1.1x must still be looser
                bound = (usual := part.of(reference)) + (self.bound - 1) * abs(usual)
            if any(run[group] for run in runs) and not math.isnan(bound):
                yield Check(self, group, part.of(runs), bound)


def read_goal(text: str, scenario: Scenario) -> Goal:
    name, _, where = _tidied(text).partition(" in ")
    if (figure := _figure(name)) == "matches_per_player":
        raise InputError("fewer matches_per_player is no goal; require it to be above a number")
    return Goal(figure, _groups(where, scenario))


def read_requirement(text: str, scenario: Scenario) -> Requirement:
    if not (found := _REQUIREMENT.fullmatch(_tidied(text))):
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
        _tidied(text),
        figure,
        _groups(found["where"] or "", scenario),
        number / 100 if unit == "%" else number,
        at_most=found["sign"] == "<",
        relative=unit == "x",
    )


def usual_fairness(scenario: Scenario, has_teams: bool) -> str:
    """What the scenario's players mind, or else the plainest gap."""
    if scenario.quit.curves() or scenario.stop.curves():
        return "harm"
    return "team_gap" if has_teams else "personal_gap"


def with_the_other_side(
    goal: Goal, requirements: Sequence[Requirement], fairness: str
) -> list[Requirement]:
    """Unless told otherwise, fairness is not bought with waiting, nor the other way round."""
    if any((one.figure in WAITING) != (goal.figure in WAITING) for one in requirements):
        return list(requirements)
    held = fairness if goal.figure in WAITING else "wait_s"
    return [
        *requirements,
        Requirement(f"{held} < 1x (by default)", held, [OVERALL], 1.0, relative=True),
    ]


def _tidied(text: str) -> str:
    return " ".join(
        text[:_MAX_LENGTH].lower().replace("\u2264", "<").replace("\u2265", ">").split()
    )


def _figure(name: str) -> str:
    figure = _OTHER_NAMES.get(plain_name(name), plain_name(name))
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
