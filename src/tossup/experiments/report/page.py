"""The page of an experiment's results."""

import math
from typing import Any

import numpy as np

from tossup.experiments.engine.analysis import OutcomeResult, SwitchbackAnalysis
from tossup.experiments.report import text as words
from tossup.pages.frame import COLOURS, INK, chart, render, titled


def experiment_page(analysis: SwitchbackAnalysis, *, bare: bool = False) -> str:
    deciles = [
        (words.OUTCOME_FORMATS[result.outcome].name, _deciles_chart(result), _deciles_table(result))
        for result in analysis.results
        if any(result.deciles)
    ]
    return render(
        __package__,
        "experiment.html",
        bare=bare,
        analysis=analysis,
        words=words,
        blocks=_blocks_chart(analysis),
        deciles=deciles,
    )


def _blocks_chart(analysis: SwitchbackAnalysis) -> dict[str, Any]:
    plan, (amount, base) = analysis.plan, analysis.totals
    style, arms = (
        words.OUTCOME_FORMATS[plan.outcome],
        np.array(list(plan.schedule))[analysis.blocks],
    )
    traces = []
    for arm, colour, symbol in zip("AB", COLOURS, ("circle", "diamond"), strict=False):
        own = (arms == arm) & (base > 0)
        sizes = 3 + 8 * np.sqrt(base[own] / base.max())
        traces.append(
            {
                "name": arm,
                "x": np.datetime_as_string(analysis.times[own].astype("M8[s]")).tolist(),
                "y": (amount[own] / base[own]).tolist(),
                "mode": "markers",
                "marker": {"color": colour, "symbol": symbol, "size": sizes.round(1).tolist()},
            }
        )
    ticks = {"tickformat": ".0%"} if "%" in style.form else {}
    figure = chart(
        traces, titled("Block, in UTC"), titled(style.name) | ticks | {"hoverformat": style.form}
    )
    figure["layout"]["legend"]["itemsizing"] = "constant"
    return figure


def _deciles_chart(result: OutcomeResult) -> dict[str, Any]:
    style = words.OUTCOME_FORMATS[result.outcome]
    scale = 100 if "%" in style.form else 1
    known = {at: e for at, e in enumerate(result.deciles, 1) if e and math.isfinite(e.high - e.low)}
    trace = {
        "x": list(known),
        "y": [scale * one.value for one in known.values()],
        "error_y": {
            "array": [scale * (one.high - one.value) for one in known.values()],
            "arrayminus": [scale * (one.value - one.low) for one in known.values()],
            "thickness": 1.5,
        },
        "mode": "markers",
        "marker": {"color": COLOURS[1], "size": 9},
    }
    across = titled("Skill decile") | {"dtick": 1, "range": [0.5, 10.5]}
    zero = {"zeroline": True, "zerolinecolor": INK, "rangemode": "tozero", "hoverformat": ".3~g"}
    figure = chart([trace], across, titled(f"B minus A{',' * bool(style.unit)}{style.unit}") | zero)
    figure["layout"]["margin"]["t"] = 10
    return figure


def _deciles_table(result: OutcomeResult) -> list[list[str]]:
    style = words.OUTCOME_FORMATS[result.outcome]
    rows = [[str(at), *words.cells(one, style)] for at, one in enumerate(result.deciles, 1)]
    return [["Decile", "A", "B", "B minus A", "Interval", "p"], *rows]
