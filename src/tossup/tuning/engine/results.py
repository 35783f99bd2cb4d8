"""What tuning is asked for, and what it finds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tossup.core.errors import InputError
from tossup.core.playlist import Playlist
from tossup.simulation.engine.figures import Figures
from tossup.simulation.engine.scenario import Scenario
from tossup.tuning.engine.objectives import (
    WAITING,
    Check,
    Goal,
    Requirement,
    read_goal,
    read_requirement,
    usual_fairness,
    with_the_other_side,
)
from tossup.tuning.engine.search_space import knobs_of

_MISS_WEIGHT = 3.0  # missing a requirement by 1% is as bad as a goal that is 3% worse
_WORST = 1e6


class Size(NamedTuple):
    """How much is simulated. `runs` are for each trial, and `fresh_runs` for the winner."""

    trials: int = 48
    batch: int = 8
    runs: int = 1
    fresh_runs: int = 6
    seed: int = 0


@dataclass(frozen=True)
class Brief:
    """Relative requirements, and the final comparison, are against the `reference`."""

    scenario: Scenario
    playlist: Playlist
    reference: Playlist
    knobs: Sequence[str]
    goal: Goal
    fairness: str  # the figure that the chart sets against waiting
    requirements: Sequence[Requirement]
    size: Size


def brief_of(
    scenario: Scenario,
    playlist: Playlist,
    reference: Playlist,
    minimize: str | None,
    require: Sequence[str],
    keep: Sequence[str],
    size: Size,
) -> Brief:
    if size.seed < 0:
        raise InputError(f"the seed must be 0 or more, not {size.seed}")
    fairness = usual_fairness(scenario, playlist.teams != "ffa")
    goal = read_goal(minimize or fairness, scenario)
    fairness = fairness if goal.figure in WAITING else goal.figure
    asked = [read_requirement(text, scenario) for text in require]
    requirements = with_the_other_side(goal, asked, fairness)
    knobs = knobs_of(playlist, keep)
    return Brief(scenario, playlist, reference, knobs, goal, fairness, requirements, size)


@dataclass(frozen=True, eq=False)
class Scored:
    """A playlist's runs, beside those of the reference on the same seeds."""

    brief: Brief
    playlist: Playlist
    runs: Sequence[Figures]
    reference: Sequence[Figures]

    @property
    def checks(self) -> list[Check]:
        """For each requirement, the group that does worst."""
        each = (list(one.checks(self.runs, self.reference)) for one in self.brief.requirements)
        return [max(checks, key=lambda check: check.miss) for checks in each if checks]

    @property
    def meets_all(self) -> bool:
        played = not math.isnan(self.brief.goal.of(self.runs))
        return played and all(check.miss <= 0 for check in self.checks)

    @property
    def loss(self) -> float:
        """The goal as a share of the reference's, plus a charge that slopes towards the lawful."""
        value, usual = self.brief.goal.of(self.runs), abs(self.brief.goal.of(self.reference))
        if math.isnan(value):
            return _WORST
        misses = sum(max(0, check.miss) for check in self.checks)
        return value / (usual if usual > 0 else 1) + _MISS_WEIGHT * misses


@dataclass(frozen=True, eq=False)
class Tuned:
    trials: Sequence[Scored]  # on the search's seeds; the first is the playlist as given
    chosen: int  # a place among the trials
    judged: Scored  # the chosen one, on all the seeds that chose it
    fresh: Scored  # and on seeds that had no say

    @property
    def met(self) -> bool:
        """The seeds that chose it flatter it, so the fresh ones must agree."""
        return self.judged.meets_all and self.fresh.meets_all

    @property
    def front(self) -> list[int]:
        """The trials that no other beats on both waiting and fairness, the quickest first."""
        points = sorted(
            (self.position(one), at)
            for at, one in enumerate(self.trials)
            if not math.isnan(self.position(one)[1])
        )
        front, fairest = [], math.inf
        for (_, unfairness), at in points:
            if unfairness < fairest:
                front.append(at)
                fairest = unfairness
        return front

    def position(self, trial: Scored) -> tuple[float, float]:
        wait, fairness = axes(trial.brief)
        return wait.of(trial.runs), fairness.of(trial.runs)


def axes(brief: Brief) -> tuple[Goal, Goal]:
    """Waiting and fairness. The goal is one of them."""
    if brief.goal.figure == brief.fairness:
        return Goal("wait_s"), brief.goal
    return brief.goal, Goal(brief.fairness)
