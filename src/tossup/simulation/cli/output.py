"""What tossup simulate prints."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from tossup.core.text import count_of, short
from tossup.simulation.engine.figures import (
    FIGURES,
    OVERALL,
    Figures,
    Group,
    Mean,
    Means,
    averaged,
    differences,
    figures_of,
)
from tossup.simulation.engine.log_replay import Demand, groups_in
from tossup.simulation.engine.scenario import Scenario
from tossup.simulation.report import SHOWN, group_name, star, with_margin
from tossup.terminal.output import aligned


class Simulated:
    def __init__(
        self, source: Scenario | Demand, runs: Mapping[str, Sequence[Figures]], seed: int
    ) -> None:
        self._source, self._seed = source, seed
        self._first, *others = runs
        self._runs = len(runs[self._first])
        self._means = {name: averaged(figures) for name, figures in runs.items()}
        self._changes = {name: differences(runs[name], runs[self._first]) for name in others}
        self._logged = None
        if isinstance(source, Demand):
            self._logged = averaged([figures_of(source.log, {}, groups_in(source.log))])

    def as_json(self) -> dict[str, Any]:
        source = self._source
        return {
            "scenario": source.name if isinstance(source, Scenario) else None,
            "days": self._days(),
            "interval_s": source.passes.interval_s,
            "effort": source.passes.effort,
            "seed": self._seed,
            "runs": self._runs,
            "playlists": [{"playlist": n, **means_as_json(m)} for n, m in self._means.items()],
            "differences": [{"playlist": n, **means_as_json(m)} for n, m in self._changes.items()],
            "logged": self._logged and means_as_json(self._logged),
        }

    def as_lines(self) -> Iterator[str]:
        source, passes = self._source, self._source.passes
        what = f"Simulated {source.name}" if isinstance(source, Scenario) else "Replayed the log"
        yield (
            f"{what}: {_span(self._days())}, a pass every "
            f"{short(passes.interval_s)} s at effort {short(passes.effort)}, "
            f"{count_of(self._runs, 'run')}."
        )
        for name, means in self._means.items():
            yield ""
            yield from _by_group(name, means)
        yield ""
        yield "Waits are in seconds, over every ticket. Gaps are mean sizes. Decile 1 is weakest."
        if self._changes or self._logged or self._runs > 1:
            yield ""
            yield from self._side_by_side()
        for name, changes in self._changes.items():
            if self._runs > 1:
                yield ""
                yield from _by_group(f"{name} less {self._first}", changes, signed=True)
        if self._runs > 1:
            yield ""
            yield "± is half of a 95% interval over the runs, and * marks one that leaves out zero."

    def _side_by_side(self) -> Iterator[str]:
        columns = [("As logged", self._logged, "")] if self._logged else []
        for name, means in self._means.items():
            columns.append((name, means, ""))
            if name in self._changes:
                columns.append(("Difference", self._changes[name], "+"))
        rows = [["", *(title for title, _, _ in columns)]]
        for figure in FIGURES[1:]:
            name, _, form = SHOWN[figure]
            cells = [with_margin(m[OVERALL].get(figure), sign, form) for _, m, sign in columns]
            if any(cells):
                rows.append([name, *cells])
        yield from aligned(rows, "<" + ">" * len(columns))

    def _days(self) -> float:
        if isinstance(self._source, Scenario):
            return self._source.days
        times = self._source.log.queued_at
        return float(times.max() - times.min()) / 86_400


def _span(days: float) -> str:
    units = ("day", 1), ("hour", 24), ("minute", 1440)
    unit, a_day = next((unit for unit in units if days * unit[1] >= 1), units[-1])
    length = short(days * a_day)
    return f"{length} {unit}{'s' * (length != '1')}"


def _by_group(title: str, means: Means, signed: bool = False) -> Iterator[str]:
    figures = [
        figure for figure in FIGURES[signed:] if figure in means[OVERALL] and SHOWN[figure][1]
    ]
    if not figures:
        yield f"{title}: nobody queued."
        return
    rows = [[title, *(SHOWN[figure][1] for figure in figures)]]
    for group, found in means.items():
        if found:
            cells = [_brief(found.get(figure), SHOWN[figure][2], signed) for figure in figures]
            rows.append([group_name(group), *cells])
    yield from aligned(rows, "<" + ">" * len(figures))


def _brief(mean: Mean | None, form: str, signed: bool) -> str:
    if mean is None:
        return ""
    return f"{mean.value:+{form}}{star(mean) or ' '}" if signed else f"{mean.value:{form}}"


def means_as_json(means: Means) -> dict[str, Any]:
    def figures(group: Group) -> dict[str, Any]:
        found = means[group]
        return {name: asdict(found[name]) if name in found else None for name in FIGURES}

    return {
        "overall": figures(OVERALL),
        **{
            f"{kind}s": [{kind: group[1], **figures(group)} for group in means if group[0] == kind]
            for kind in ("decile", "region")
        },
    }
