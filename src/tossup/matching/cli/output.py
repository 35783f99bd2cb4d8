"""The outcome of a pass, as JSON and as text."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Any, TypeAlias

from tossup.core.text import count_of, short
from tossup.terminal.output import aligned

if TYPE_CHECKING:
    from tossup import Match, Pass, Playlist

Chances: TypeAlias = Callable[["Match"], list[float] | None]  # of winning, if there are ratings


def pass_as_json(result: Pass, pass_s: float, chances: Chances) -> dict[str, Any]:
    def described(match: Match) -> dict[str, Any]:
        return _fields(match) | {"win_probabilities": chances(match)}

    return {
        "matches": [described(match) for match in result.matches],
        "backfills": [
            _fields(fill) | {"match": described(fill.match)} for fill in result.backfills
        ],
        "waiting": [_fields(ticket) for ticket in result.waiting],
        "cost": result.cost,
        "exact": result.exact,
        "pass_s": round(pass_s, 6),
    }


def pass_as_lines(
    result: Pass,
    playlists: Sequence[Playlist],
    pass_s: float,
    chances: Chances,
    labels: Mapping[str, str],
) -> Iterator[str]:
    def named(players: Sequence[str]) -> str:
        return ", ".join(labels.get(player, player) for player in players)

    without_teams = {playlist.name for playlist in playlists if playlist.teams == "ffa"}
    for fill in result.backfills:
        joined = f"joined by {named(fill.joined)}" if fill.joined else "nobody waiting fits"
        still_open = f"; {count_of(fill.open_seats, 'seat')} still open" if fill.open_seats else ""
        title = f"Running match {fill.match_id} ({joined}{still_open})"
        yield from _match_lines(
            title, fill.match, fill.match.playlist in without_teams, chances, labels
        )
    for number, match in enumerate(result.matches, 1):
        yield from _match_lines(
            f"Match {number}", match, match.playlist in without_teams, chances, labels
        )
    if result.waiting:
        yield "Waiting"
        yield from aligned([("", named(w.players), w.reason) for w in result.waiting], "<<<")
        yield ""
    playing = sum(len(team) for match in result.matches for team in match.teams)
    joining = sum(len(fill.joined) for fill in result.backfills)
    waiting = sum(len(ticket.players) for ticket in result.waiting)
    yield (
        f"{count_of(playing, 'player')} in {count_of(len(result.matches), 'match', 'matches')}, "
        + (f"{joining:,} backfilled, " if result.backfills else "")
        + f"{waiting:,} waiting. Cost {short(result.cost)}"
        + (", the lowest possible" if result.exact else "")
        + f". The pass took {pass_s:.2f} s."
    )


def _fields(record: Any) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in fields(record)}


def _match_lines(
    title: str, match: Match, free_for_all: bool, chances: Chances, labels: Mapping[str, str]
) -> Iterator[str]:
    where = {"host": match.host and labels.get(match.host, match.host), "region": match.region}
    where |= {name: " or ".join(values) for name, values in match.attributes.items()}
    details = [match.playlist, *(f"{name} {value}" for name, value in where.items() if value)]
    yield f"{title}: {', '.join(details)}"
    strengths = [short(strength) for strength in match.strengths]
    for at, chance in enumerate(chances(match) or ()):
        strengths[at] += f", {chance:.0%} to win"
    sides = zip(match.team_names, match.teams, strengths, strict=True)
    if free_for_all:
        named = (f"{_with_roles(team, match, labels)} ({skill})" for _, team, skill in sides)
        rows = [("", "players", ", ".join(named))]
    else:
        rows = [
            (
                "",
                f"team {name}" if name.isdigit() else name,
                f"{_with_roles(team, match, labels)}  (strength {strength})",
            )
            for name, team, strength in sides
        ]
    measures = (f"{name} {short(value)}" for name, value in match.measures.items())
    terms = " + ".join(f"{name} {short(cost)}" for name, cost in match.costs.items() if cost)
    rows.append(("", "measures", ", ".join(measures)))
    rows.append(("", "cost", f"{short(match.cost)} = {terms}" if terms else "0"))
    yield from aligned(rows, "<<<")
    yield ""


def _with_roles(team: Sequence[str], match: Match, labels: Mapping[str, str]) -> str:
    roles = (f" [{match.roles[player]}]" if player in match.roles else "" for player in team)
    return ", ".join(labels.get(p, p) + role for p, role in zip(team, roles, strict=True))
