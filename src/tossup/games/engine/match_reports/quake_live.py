"""Quake Live's statistics: the events that a server publishes, and the files that feeders save."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from tossup.games.engine.match_reports.values import flag, mapping, mappings, text, whole
from tossup.games.engine.names import clean_name, steam_account, visible_name
from tossup.games.engine.records import (
    NO_RESULT,
    STILL_GOING,
    UNFINISHED,
    Game,
    Participant,
    time_in,
)

NO_PLAYERS = "came without their PLAYER_STATS"

_EVENT_KINDS = ("MATCH_", "PLAYER_", "ROUND_")
_TEAMS = {"1": "red", "RED": "red", "2": "blue", "BLUE": "blue"}
_SPECTATORS = ("3", "SPECTATOR")
_SOLO_MODES = ("ffa", "duel", "rr")  # in Red Rover the dead change team, and each has a score
_FORFEIT_SCORE = -999
_LAST_TIME = 7e9  # Unix seconds; more is a mistake


@dataclass
class _Match:
    report: dict[str, Any] | None = None
    ended_at: float | None = None
    # A player has one for each stint on a team. As keys, they count once however often read.
    stints: dict[str, Participant] = field(default_factory=dict)
    unscored: bool = False


def is_quake_live(document: dict[str, Any]) -> bool:
    if isinstance(events := document.get("EVENTS"), list):
        return "MATCH_GUID" in document or any(map(_is_event, mappings(events[:1])))
    return _is_event(document) or "MATCH_GUID" in mapping(document.get("matchStats"))


class QuakeLiveMatches:
    """Gathers events by their match, as they may come in any order and in several files."""

    def __init__(self) -> None:
        self._matches = defaultdict[str, _Match](_Match)

    def take(self, document: dict[str, Any]) -> None:
        if report := mapping(document.get("matchStats")):
            self._take_report(report, whole(document.get("gameEndTimestamp")))
            for stats in mappings(document.get("playerStats")):
                self._take_stats({"MATCH_GUID": report.get("MATCH_GUID"), **stats})
        for event in mappings(document.get("EVENTS", [document])):
            data = mapping(event.get("DATA"))
            if event.get("TYPE") == "MATCH_REPORT":
                self._take_report(data, time_in(text(document.get("FINISH_DATE"))))
            elif event.get("TYPE") == "PLAYER_STATS":
                self._take_stats(data)

    def games(self) -> Iterator[Game | str]:
        """Each game, or the reason why it is left out."""
        for guid, match in self._matches.items():
            yield _game(guid, match)

    def _take_report(self, report: dict[str, Any], ended_at: float | None) -> None:
        match = self._matches[visible_name(text(report.get("MATCH_GUID")))]
        match.report = report
        if ended_at and 0 < ended_at < _LAST_TIME:
            match.ended_at = ended_at

    def _take_stats(self, stats: dict[str, Any]) -> None:
        if not flag(stats.get("WARMUP")) and text(stats.get("TEAM")).upper() not in _SPECTATORS:
            match = self._matches[visible_name(text(stats.get("MATCH_GUID")))]
            stint = _stint(stats)
            match.stints[repr(stint)] = stint
            match.unscored |= whole(stats.get("SCORE")) is None


def _is_event(document: dict[str, Any]) -> bool:
    kind = text(document.get("TYPE"))
    return kind.startswith(_EVENT_KINDS) and isinstance(document.get("DATA"), dict)


def _stint(stats: dict[str, Any]) -> Participant:
    steam_id, left = text(stats.get("STEAM_ID")), flag(stats.get("QUIT"))
    return Participant(
        clean_name(text(stats.get("NAME"))),
        account=steam_account(steam_id),
        team=_TEAMS.get(text(stats.get("TEAM")).upper().removesuffix(".0")),
        score=whole(stats.get("SCORE")) or 0,
        won=flag(stats.get("WIN")) and not left,
        kills=whole(stats.get("KILLS")),
        deaths=whole(stats.get("DEATHS")),
        played_s=whole(stats.get("PLAY_TIME")),
        left=left,
        bot=whole(steam_id) == 0,
    )


def _game(guid: str, match: _Match) -> Game | str:
    if (report := match.report) is None:
        return STILL_GOING
    # A player's last stint is the one that they did not quit.
    players = sorted(match.stints.values(), key=lambda stint: not stint.left)
    mode = visible_name(text(report.get("GAME_TYPE"))).lower()
    if not (players and guid):
        return UNFINISHED if flag(report.get("ABORTED")) else NO_PLAYERS
    for player in players if mode in _SOLO_MODES else ():
        player.team = None
    in_teams = any(player.team for player in players)
    red, blue = whole(report.get("TSCORE0")), whole(report.get("TSCORE1"))
    scores = {"red": red, "blue": blue} if in_teams and red is not None and blue is not None else {}
    if mode == "race" or (not scores if in_teams else match.unscored):
        return NO_RESULT
    stayed = [player for player in players if not player.left]
    if walkover := mode == "duel" and len(stayed) == 1:
        stayed[0].won = True
    duration_s = max(0, whole(report.get("GAME_LENGTH")) or 0)
    ended_at = match.ended_at
    mode = mode or ("tdm" if in_teams else "ffa")
    return Game(
        id=guid,
        map=clean_name(text(report.get("MAP"))).lower() or None,
        mode=f"instagib {mode}" if flag(report.get("INSTAGIB")) else mode,
        started_at=ended_at - duration_s if ended_at and ended_at > duration_s else None,
        duration_s=duration_s or None,
        players=players,
        team_scores=scores,
        finished=not flag(report.get("ABORTED")),
        forfeited=walkover
        or "forfeit" in text(report.get("EXIT_MSG")).lower()
        or _FORFEIT_SCORE in (*scores.values(), *(player.score for player in players)),
    )
