"""What tuning found, in sentences and tables that the terminal and the page share."""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

from tossup.core.estimates import mean_of
from tossup.core.playlist import Playlist
from tossup.core.text import count_of, listed, short
from tossup.simulation.engine.figures import FIGURES, OVERALL, averaged, differences
from tossup.simulation.report import SHOWN, group_name, with_margin
from tossup.tuning.engine.objectives import Goal
from tossup.tuning.engine.results import Scored, Tuned

Table: TypeAlias = list[list[str]]  # the first row is its heading

MARGINS = (
    "All figures are simulated. ± is half of a 95% interval; * marks one that leaves out zero."
)
BY_GROUP = ("harm", "wait_s", "wait_p95_s", "gave_up", "team_gap", "personal_gap", "ping")


def title_of(goal: Goal) -> str:
    where = "" if list(goal.groups) == [OVERALL] else f" in {listed(map(group_name, goal.groups))}"
    return SHOWN[goal.figure][0] + where


def setting(tuned: Tuned) -> str:
    brief = tuned.fresh.brief
    scenario = brief.scenario
    return (
        f"Tried {len(tuned.trials)} versions of {brief.playlist.name} on {scenario.name}, with "
        f"{scenario.players:,} players for {short(scenario.days)} day{'s' * (scenario.days != 1)}."
    )


def verdict(tuned: Tuned) -> list[str]:
    """The first sentence is the outcome, and so a failure comes before the finding."""
    fresh, brief = tuned.fresh, tuned.fresh.brief
    sentences = [_finding(tuned)] if tuned.met else [_failure(tuned), _finding(tuned)]
    if "wait" in fresh.playlist.costs and "wait" not in brief.playlist.costs:
        sentences.append("The playlist had no price on time, so it has been given a wait curve.")
    return sentences


def comparison(tuned: Tuned) -> Table:
    fresh = tuned.fresh
    columns = (
        averaged(fresh.reference),
        averaged(fresh.runs),
        differences(fresh.runs, fresh.reference),
    )
    rows = [[f"On {count_of(len(fresh.runs), 'fresh seed')}", "Before", "Tuned", "Difference"]]
    for figure in FIGURES[1:]:
        name, _, form = SHOWN[figure]
        cells = [
            with_margin(c[OVERALL].get(figure), s, form)
            for c, s in zip(columns, ("", "", "+"), strict=True)
        ]
        rows += [[name, *cells]] * any(cells)
    return rows


def by_group(tuned: Tuned) -> Table:
    before, after = averaged(tuned.fresh.reference), averaged(tuned.fresh.runs)
    figures = [figure for figure in BY_GROUP if figure in after[OVERALL]]
    rows = [["", *(SHOWN[figure][1] or figure.title() for figure in figures)]]
    for group in filter(after.get, after):
        cells = (
            " → ".join(
                f"{m[group][f].value:{SHOWN[f][2]}}" if f in m[group] else "none"
                for m in (before, after)
            )
            for f in figures
        )
        rows.append([group_name(group), *cells])
    return rows


def requirements(tuned: Tuned) -> Table:
    rows = [["Requirement, on fresh seeds", "Worst in", "Value", "Bound", ""]]
    for check in tuned.fresh.checks:
        form = SHOWN[check.requirement.figure][2]
        value = "none" if math.isnan(check.value) else f"{check.value:{form}}"
        cells = [group_name(check.group), value, f"{check.bound:{form}}"]
        rows.append([check.requirement.text, *cells, "missed" if check.miss > 0 else "met"])
    return rows


def changes(tuned: Tuned) -> Table:
    old, new = (_curves(one) for one in (tuned.fresh.brief.playlist, tuned.fresh.playlist))
    rows = [
        [key, _spelt(old.get(key)), _spelt(new[key])] for key in new if old.get(key) != new[key]
    ]
    return [["Changed", "From", "To"], *rows]


def _failure(tuned: Tuned) -> str:
    if tuned.judged.meets_all:
        return (
            f"Not met: on fresh seeds the chosen version misses {_missed(tuned.fresh)}, which it "
            "met in the search. Give a looser --require, or use more --runs or --days."
        )
    lucky = " once the finalists had played again" * any(one.meets_all for one in tuned.trials)
    return (
        f"No version met {_missed(tuned.judged)}{lucky}; this is the nearest. Give a looser "
        "--require, widen the final limits, or run it again with more --trials."
    )


def _missed(scored: Scored) -> str:
    missed = [f"'{check.requirement.text}'" for check in scored.checks if check.miss > 0]
    return listed(missed or ["the goal"])


def _finding(tuned: Tuned) -> str:
    fresh, brief = tuned.fresh, tuned.fresh.brief
    if fresh.runs == fresh.reference:
        return "No version did better than the playlist as it is."
    goal, form = brief.goal, SHOWN[brief.goal.figure][2]
    pairs = zip(fresh.runs, fresh.reference, strict=True)
    gains = [gain for a, b in pairs if not math.isnan(gain := goal.of([a]) - goal.of([b]))]
    if len(gains) < 2:
        return f"{title_of(goal)}: too few matches were made to say."
    change = mean_of(gains)
    doubt = "" if change.low * change.high > 0 else " A change of that size could be chance."
    return (
        f"{title_of(goal)}: from {goal.of(fresh.reference):{form}} to {goal.of(fresh.runs):{form}} "
        f"on fresh seeds.{doubt}"
    )


def _curves(playlist: Playlist) -> dict[str, Any]:
    curves = {
        f"limits.{name}{f'.{side}' * (side != 'max')}": points
        for name, limit in playlist.limits.items()
        for side, points in limit
        if isinstance(points, tuple)
    }
    return curves | {f"costs.{name}": points for name, points in playlist.costs.items()}


def _spelt(points: Sequence[tuple[float, float]] | None) -> str:
    """A long curve shows its ends."""
    parts = [f"{x:g}: {y:g}" for x, y in points or ()]
    return ", ".join(parts if len(parts) < 4 else [parts[0], "...", parts[-1]]) or "none"
