"""The page that shows one player's rating over time."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from tossup.rating.ratings import Change
from tossup.reports.page import COLOURS, as_text, chart, render, titled

_LATEST = 25


def curve_page(player: str, changes: Sequence[Change], by_mode: bool) -> str:
    """`by_mode` says whether the model keeps a rating for each mode."""
    timed = all(change.started_at for change in changes)
    lines: dict[str, list[tuple[Any, Change]]] = {}
    for number, change in enumerate(changes, 1):
        when = change.started_at.isoformat() if change.started_at else ""
        lines.setdefault(change.mode if by_mode else "skill", []).append(((number, when), change))
    totals: defaultdict[str, float] = defaultdict(float)
    for change in changes:
        for cause, points in change.causes.items():
            totals[cause] += points
    return render(
        "curve.html",
        player=player,
        matches=len(changes),
        by_match=chart(_traces(lines, 0), titled("Matches played"), titled("Skill")),
        by_date=chart(_traces(lines, 1), titled("Date (UTC)"), titled("Skill")) if timed else None,
        totals=sorted(totals.items(), key=lambda item: -abs(item[1])),
        latest=changes[::-1][:_LATEST],
    )


def _traces(lines: dict[str, list[tuple[Any, Change]]], axis: int) -> list[dict[str, Any]]:
    traces, few = [], sum(map(len, lines.values())) < 60
    for at, (mode, points) in enumerate(sorted(lines.items(), key=lambda line: -len(line[1]))):
        places, changes = [place[axis] for place, _ in points], [change for _, change in points]
        colour, group = COLOURS[at % len(COLOURS)], {"legendgroup": str(at), "name": as_text(mode)}
        if not at:  # bands for every mode would hide each other
            upper = [change.after + change.uncertainty for change in changes]
            lower = [change.after - change.uncertainty for change in changes]
            band = {"x": places + places[::-1], "y": upper + lower[::-1], "fill": "toself"}
            look = {"fillcolor": colour + "22", "mode": "none", "hoverinfo": "skip"}
            traces.append(group | band | look | {"showlegend": False})
        line: dict[str, Any] = {
            "x": places,
            "y": [change.after for change in changes],
            "text": [as_text(f"{change.match_id}: {change.why}") for change in changes],
            "hovertemplate": "%{y:.0f}<br>%{text}",
            "mode": "lines+markers" if few else "lines",
            "line": {"color": colour, "width": 1.6},
            "showlegend": len(lines) > 1,
        }
        traces.append(group | line)
    return traces
