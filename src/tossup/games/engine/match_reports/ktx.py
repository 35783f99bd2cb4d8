"""The statistics that KTX, QuakeWorld's usual mod, writes after each match, as JSON or XML."""

import hashlib
import html
import re
from collections.abc import Iterator
from typing import Any

from tossup.games.engine.match_reports.values import mapping, mappings, text, whole
from tossup.games.engine.names import QUAKE_ALPHABET, visible_name
from tossup.games.engine.records import NO_RESULT, Game, Participant, time_in

_TEAM_MODES = ("team", "ctf")
_SOLO_MODES = ("duel", "ffa")
_NOT_BY_FRAGS = ("race", "clan-arena", "wipeout")  # won by times or rounds
_DATE = re.compile(r"(\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d) ?([+-]\d\d:?\d\d)?", re.ASCII)
_TAG = re.compile(r"<(match|player)\b([^<>]*)>")
_ATTRIBUTE = re.compile(r'\s(\w+)="([^"]*)"', re.ASCII)


def is_ktx(document: dict[str, Any]) -> bool:
    """Other services' matches have players with stats too, so the other keys must be KTX's."""
    players = mappings(document.get("players"))
    if not players:
        return {"version", "map", "hostname", "port"} <= document.keys()
    return (
        "map" in document
        and not document.keys().isdisjoint(("version", "tl", "dm", "demo", "hostname"))
        and any("frags" in mapping(player.get("stats")) for player in players)
    )


def ktx_game(document: dict[str, Any]) -> Game | str:
    """Or else why it is left out."""
    entries, mode = mappings(document.get("players")), _plain(document.get("mode")).lower()
    frags = [whole(mapping(entry.get("stats")).get("frags")) for entry in entries]
    if mode in _NOT_BY_FRAGS or None in frags:
        return NO_RESULT
    # In a duel the players keep their clans' team names, which then mean nothing.
    in_teams = mode in _TEAM_MODES or (
        mode not in _SOLO_MODES and bool(whole(document.get("tp")) or document.get("teams"))
    )
    teams = _team_labels(entries) if in_teams else {}
    players = [_player(entry, teams) for entry in entries]
    map_name = _plain(document.get("map")).lower()
    duration_s = max(0, whole(document.get("duration")) or 0)
    date = _DATE.match(text(document.get("date")))
    ended_at = time_in(date[1] + (date[2] or "")) if date else None
    # XML has no duration, but nearly every match runs to its time limit.
    elapsed_s = duration_s or 60 * max(0, whole(document.get("tl")) or 0)
    outline = (date and date[1], map_name, [(one.name, one.score, one.deaths) for one in players])
    return Game(
        id=f"k{hashlib.sha256(ascii(outline).encode()).hexdigest()[:14]}",
        map=map_name or None,
        mode=mode if mode not in ("", "team", "unknown") else "tdm" if in_teams else "ffa",
        started_at=ended_at - elapsed_s if ended_at and ended_at > elapsed_s else None,
        duration_s=duration_s or None,
        players=players,
    )


def xml_documents(content: bytes | bytearray) -> Iterator[dict[str, Any]]:
    """Each whole match, in the shape of its JSON.

    KTX writes the bytes of names as they are, control characters too, which XML parsers refuse.
    """
    for part in content.decode("latin-1").split("</match>")[:-1]:
        match: dict[str, Any] = {"players": []}
        for tag, inside in _TAG.findall(part):
            values = {key: html.unescape(value) for key, value in _ATTRIBUTE.findall(inside)}
            if tag == "match":
                match = {**values, "players": []}
            else:
                match["players"].append({**values, "stats": values})
        yield match


def _player(entry: dict[str, Any], teams: dict[str, str]) -> Participant:
    stats, login = mapping(entry.get("stats")), text(entry.get("login"))
    return Participant(
        _plain(entry.get("name")),
        team=teams.get(text(entry.get("team"))),
        score=whole(stats.get("frags")) or 0,
        kills=whole(stats.get("kills")),
        deaths=whole(stats.get("deaths")),
        left=None,  # those who left are listed like the others
        bot="bot" in entry,
        # Logging in is optional, so a login cannot be the id. Some versions write a number there.
        key="" if whole(login) is not None else login,
    )


def _team_labels(entries: list[dict[str, Any]]) -> dict[str, str]:
    """Teams that differ only in colour or letter case are different teams to the game."""
    labels: dict[str, str] = {}
    for number, team in enumerate(dict.fromkeys(text(one.get("team")) for one in entries), 1):
        label = _plain(team) or "no name"
        taken = label.casefold() in map(str.casefold, labels.values())
        labels[team] = f"{label} ({number})" if taken else label
    return labels


def _plain(value: Any) -> str:
    """KTX writes each byte of Quake's alphabet as the character of that number."""
    return visible_name(text(value).translate(QUAKE_ALPHABET))
