"""A study's page and its charts. Each curve has the win rate beside it."""

from collections.abc import Mapping, Sequence
from itertools import cycle, groupby
from typing import Any

from tossup.core.estimates import Estimate
from tossup.core.text import short
from tossup.pages.frame import COLOURS, FAINT, GREY, INK, as_text, chart, render, titled
from tossup.study.engine.data import observations as names
from tossup.study.engine.findings import Finding
from tossup.study.engine.study import Study
from tossup.study.engine.topics.abandonment import SurvivalPoint
from tossup.study.engine.topics.deciles import Decile
from tossup.study.engine.topics.rating_systems import SystemCurve
from tossup.study.engine.topics.stomps import EndingShare
from tossup.study.report import text as words

Figure = dict[str, Any]

_PERCENT = {"tickformat": ".1~%", "hoverformat": ".1%", "rangemode": "tozero"}
_AXES = {
    names.TEAM_GAP: "Opponents' mean skill minus the own team's",
    names.PERSONAL_GAP: "Opponents' mean skill minus the player's",
    names.PARTY_GAP: "Opponents' largest party minus the own team's",
    names.PING: "Ping, ms",
    names.WAIT: "Seconds in the queue",
    names.LOSING_STREAK: "Matches lost in a row before this one",
}
_RATES = {names.QUIT: "Quit the match", names.STOP: "Stopped playing"}


def study_page(study: Study, name: str, *, bare: bool = False) -> str:
    side_by_side: dict[tuple[str, str], dict[str, SystemCurve]] = {}
    for system in study.systems if len(study.systems) > 1 else ():
        for curve in system.curves:
            side_by_side.setdefault((curve.factor, curve.outcome), {})[system.name] = curve
    by_factor = groupby(study.findings, lambda finding: finding.factor)
    charts = finding_chart, systems_chart, deciles_chart, endings_chart, survival_chart
    return render(
        __package__,
        "study.html",
        bare=bare,
        name=name,
        study=study,
        factors={factor: list(findings) for factor, findings in by_factor},
        side_by_side=side_by_side,
        words=words,
        **{draw.__name__: draw for draw in charts},
        short=short,
    )


def finding_chart(finding: Finding) -> Figure:
    curve, limit = finding.curve, finding.judgement.limit
    ordered = all(bucket.x is not None for bucket in curve)
    x = [bucket.x if ordered else at for at, bucket in enumerate(curve)]
    shared = {"x": x, "text": [f"{as_text(b.label[:60])}: {b.rows:,} rows" for b in curve]}
    shared |= {"hoverinfo": "y+text+name", "mode": "lines+markers" if ordered else "markers"}
    raw = _series("raw", [b.raw for b in curve], GREY) | {"line": {"dash": "dot", "width": 1.5}}
    traces = [
        {
            "x": x,
            "y": [bucket.rows for bucket in curve],
            "type": "bar",
            "yaxis": "y3",
            "name": "rows",
            "marker": {"color": FAINT},
            "hoverinfo": "skip",
        },
        shared | raw,
        shared | _series("adjusted", [bucket.adjusted for bucket in curve], COLOURS[0]),
    ]
    axis = titled(as_text(_AXES.get(finding.factor, finding.factor[:60])))
    kinds = {"tickvals": x, "ticktext": [as_text(bucket.label[:20]) for bucket in curve]}
    figure = chart(traces, axis | ({} if ordered else kinds), _rate_axis(finding.outcome))
    layout = figure["layout"]
    layout["yaxis"]["domain"] = [0.16, 1]
    layout["yaxis3"] = {"domain": [0, 0.11], "visible": False}
    layout["xaxis"]["anchor"] = "y3"
    if limit is not None:
        line = {"color": COLOURS[1], "width": 1.5, "dash": "dash"}
        mark = {"x0": limit, "x1": limit, "y0": 0, "y1": 1, "yref": "paper", "line": line}
        layout["shapes"] = [
            mark | {"type": "line", "name": f"limit {short(limit)}", "showlegend": True}
        ]
    if any(bucket.won is not None for bucket in curve):
        won = shared | {"y": [bucket.won for bucket in curve], "marker": {"color": INK, "size": 4}}
        _add_win_rate(figure, [won | {"name": "won"}], {} if ordered else kinds)
    return figure


def systems_chart(curves: Mapping[str, SystemCurve]) -> Figure:
    """By percentile, as each system has a scale of its own."""
    traces, wins = [], []
    for (name, curve), colour in zip(curves.items(), cycle(COLOURS)):
        shared = {
            "x": [point.percentile for point in curve.points],
            "text": [f"gap {short(point.gap)}: {point.rows:,} rows" for point in curve.points],
            "hoverinfo": "y+text+name",
            "mode": "lines+markers",
        }
        traces.append(shared | _series(as_text(name[:40]), [t.rate for t in curve.points], colour))
        marker = {"color": colour, "size": 4}
        wins.append(shared | {"y": [t.won for t in curve.points], "name": "won", "marker": marker})
    axis = titled("Percentile of the gap, from favourite to underdog")
    figure = chart(traces, axis, _rate_axis(next(iter(curves.values())).outcome))
    _add_win_rate(figure, wins, {})
    return figure


def deciles_chart(deciles: Sequence[Decile]) -> Figure:
    traces = []
    for outcome, colour in zip(deciles[0].rates, cycle(COLOURS)):
        known = {one.decile: rate for one in deciles if (rate := one.rates[outcome])}
        name = as_text(_RATES.get(outcome, outcome[:40]))
        traces.append({"x": list(known)} | _series(name, list(known.values()), colour))
    figure = chart(traces, titled("Skill decile, weakest first") | {"dtick": 1}, _PERCENT)
    figure["layout"]["showlegend"] = True
    if any(one.won is not None for one in deciles):
        won = {"x": [one.decile for one in deciles], "y": [one.won for one in deciles]}
        _add_win_rate(figure, [won | {"name": "won", "marker": {"color": INK, "size": 4}}], {})
    return figure


def endings_chart(kinds: Sequence[EndingShare]) -> Figure:
    bars = {
        "type": "bar",
        "x": [kind.kind for kind in kinds],
        "y": [kind.share for kind in kinds],
        "text": [f"{kind.share:.1%}" for kind in kinds],
        "marker": {"color": COLOURS[0]},
        "hoverinfo": "skip",
    }
    return chart([bars], {}, titled("Share of players' matches") | _PERCENT)


def survival_chart(survival: Sequence[SurvivalPoint]) -> Figure:
    line = {
        "x": [step.waited_s for step in survival],
        "y": [step.gone for step in survival],
        "text": [f"{step.still_waiting:,} waited this long" for step in survival],
        "mode": "lines",
        "line": {"color": COLOURS[0]},
    }
    return chart([line], titled(_AXES[names.WAIT]), titled("Would have given up") | _PERCENT)


def _rate_axis(outcome: str) -> dict[str, Any]:
    return titled(as_text(_RATES.get(outcome, outcome[:40]))) | _PERCENT


def _series(name: str, rates: Sequence[Estimate], colour: str) -> dict[str, Any]:
    return {
        "name": name,
        "y": [rate.value for rate in rates],
        "marker": {"color": colour, "size": 6},
        "error_y": {
            "array": [rate.high - rate.value for rate in rates],
            "arrayminus": [rate.value - rate.low for rate in rates],
            "color": colour,
            "thickness": 1,
            "width": 0,
        },
    }


def _add_win_rate(figure: Figure, wins: Sequence[dict[str, Any]], x: dict[str, Any]) -> None:
    layout, axis = figure["layout"], {"gridcolor": FAINT, "zeroline": False, "automargin": True}
    figure["data"] += [one | {"xaxis": "x2", "yaxis": "y2", "showlegend": False} for one in wins]
    layout["xaxis"]["domain"] = [0, 0.72]
    layout["xaxis2"] = axis | x | {"domain": [0.77, 1], "anchor": "y2"}
    layout["yaxis2"] = axis | _PERCENT | titled("Won") | {"anchor": "x2", "side": "right"}
    layout["yaxis2"] |= {"range": [0, 1], "tickvals": [0.25, 0.5, 0.75, 1]}
