"""The page that shows an evolved map."""

from typing import Any

from tossup.maps.engine.results import EvolutionResult
from tossup.maps.report import floor_plans
from tossup.maps.report import text as map_words
from tossup.pages.frame import COLOURS, GREY, as_text, chart, render, titled


def evolved_page(evolved: EvolutionResult, play_command: str) -> str:
    return render(
        __package__,
        "evolved.html",
        evolved=evolved,
        play_command=play_command,
        words=map_words,
        plans=floor_plans,
        shares=_shares(evolved),
        progress=_progress(evolved),
        front=_front(evolved),
    )


def _shares(evolved: EvolutionResult) -> dict[str, Any]:
    seats = [(one, bot) for one in evolved.verdicts for bot in range(len(one.pairing.bots))]
    labels = [
        one.pairing.names[bot]
        + (f"<br>pairing {evolved.verdicts.index(one) + 1}" if evolved.verdicts[1:] else "")
        for one, bot in seats
    ]
    traces = []
    for name, when, colour in (("Open arena", "before", GREY), ("Evolved", "after", COLOURS[0])):
        found = [getattr(one, when).share(bot) for one, bot in seats]
        errors = {
            "array": [one and one.high - one.value for one in found],
            "arrayminus": [one and one.value - one.low for one in found],
        }
        bars = {"type": "bar", "name": name, "x": labels, "marker": {"color": colour}}
        traces.append(bars | {"y": [one and one.value for one in found], "error_y": errors})
    return chart(traces, {"type": "category"}, titled("Share of kills") | {"hoverformat": ".3f"})


def _progress(evolved: EvolutionResult) -> dict[str, Any]:
    traces = [
        {
            "name": name,
            "x": list(range(1, len(evolved.history) + 1)),
            "y": [min(generation[at].entropies) for generation in evolved.history],
            "mode": "lines",
            "line": {"color": colour},
        }
        for at, (name, colour) in enumerate((("Best", COLOURS[0]), ("Median", GREY)))
    ]
    figure = chart(traces, titled("Generation"), titled("Entropy") | {"hoverformat": ".3f"})
    line = {"type": "line", "yref": "paper", "y0": 0, "y1": 1}
    line |= {"line": {"color": COLOURS[1], "dash": "dot", "width": 1}}
    figure["layout"]["shapes"] = [line | {"x0": at, "x1": at} for at in evolved.checked_at]
    return figure


def _front(evolved: EvolutionResult) -> dict[str, Any]:
    traces = [
        {
            "name": as_text(str(pairing)),
            "x": [one.pace for one in evolved.front],
            "y": [one.entropies[at] for one in evolved.front],
            "text": [one.name for one in evolved.front],
            "mode": "lines+markers",
            "marker": {"size": 9, "color": COLOURS[at % len(COLOURS)]},
        }
        for at, pairing in enumerate(evolved.config.pairings)
    ]
    return chart(traces, titled("Kills a minute"), titled("Entropy") | {"hoverformat": ".3f"})
