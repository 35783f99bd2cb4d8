"""What tossup tune prints."""

import math
import textwrap
from collections.abc import Iterator
from typing import Any

from tossup.simulation.cli.output import means_as_json
from tossup.simulation.engine.figures import averaged, differences
from tossup.simulation.report import group_name
from tossup.terminal.output import aligned
from tossup.tuning.engine.results import Tuned
from tossup.tuning.report import text as words


def as_lines(tuned: Tuned) -> Iterator[str]:
    for paragraph in (words.setting(tuned), *words.verdict(tuned)):
        yield from (*textwrap.wrap(paragraph, 100), "")
    for rows, align in (
        (words.comparison(tuned), "<>>>"),
        (words.requirements(tuned), "<<>><"),
        (words.changes(tuned), "<<<"),
    ):
        if rows[1:]:
            yield from (*aligned(rows, align), "")
    yield words.MARGINS


def as_json(tuned: Tuned, written: str) -> dict[str, Any]:
    fresh, brief, front = tuned.fresh, tuned.fresh.brief, tuned.front
    points = map(tuned.position, tuned.trials)
    return {
        "written": written,
        "met": tuned.met,
        "scenario": brief.scenario.name,
        "minimized": brief.goal.figure,
        "fairness": brief.fairness,
        "chosen": tuned.chosen + 1,
        "trials": [
            {
                "trial": at + 1,
                "waiting": _number(waiting),
                "fairness": _number(fairness),
                "met": trial.meets_all,
                "on_front": at in front,
            }
            for at, (trial, (waiting, fairness)) in enumerate(
                zip(tuned.trials, points, strict=True)
            )
        ],
        "fresh": {
            "runs": len(fresh.runs),
            "met": fresh.meets_all,
            "requirements": [
                {
                    "requirement": check.requirement.text,
                    "worst_group": group_name(check.group),
                    "value": _number(check.value),
                    "bound": check.bound,
                    "met": check.miss <= 0,
                }
                for check in fresh.checks
            ],
            "before": means_as_json(averaged(fresh.reference)),
            "tuned": means_as_json(averaged(fresh.runs)),
            "difference": means_as_json(differences(fresh.runs, fresh.reference)),
        },
    }


def _number(value: float) -> float | None:
    return None if math.isnan(value) else value
