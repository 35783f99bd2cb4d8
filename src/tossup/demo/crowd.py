"""Simulated players who queue, play and queue again, through the HTTP API like any backend's."""

import time
from contextlib import suppress
from typing import Any

import numpy as np

from tossup.client import Client, ServiceError
from tossup.demo.game import PLAYLISTS
from tossup.protocol import MatchState
from tossup.simulation.engine.players.deathmatch import play
from tossup.simulation.engine.players.population import Population
from tossup.study.engine.data.lineups import Lineups

_ONLINE = 90  # groups of friends
_MATCH_S = 25.0  # far shorter than a real one, so that there is something to watch
_DUELS = 0.15  # of the tickets of those who are alone
_QUITS = 0.03


class Crowd:
    def __init__(self, client: Client, people: Population, seed: int) -> None:
        self._client, self._people, self._rng = client, people, np.random.default_rng(seed)
        self._skill_of = dict(zip(people.ids, people.skill, strict=True))
        self._resting = list(self._rng.permutation(np.unique(people.circle)))
        self._playing: dict[str, float] = {}  # when each match ends
        self._searching: dict[str, int] = {}  # each ticket's circle of friends
        self._in_match: dict[str, list[int]] = {}

    def step(self) -> None:
        self._find_matches()
        for match_id in [one for one, ends in self._playing.items() if ends < time.time()]:
            with suppress(ServiceError):  # the user may have reported it
                self._client.report(match_id, self._result(self._client.match(match_id)))
            del self._playing[match_id]
            self._resting += self._in_match.pop(match_id)
        online = len(self._searching) + sum(map(len, self._in_match.values()))
        for _ in range(self._rng.poisson(max(0, _ONLINE - online) / 8)):
            self._queue(self._resting.pop(0))

    def _queue(self, circle: int) -> None:
        people = self._people
        players = [
            {"id": people.ids[n], "pings": dict(zip(people.servers, people.pings[n], strict=True))}
            for n in np.flatnonzero(people.circle == circle)[:4]
        ]
        playlist = PLAYLISTS[len(players) == 1 and self._rng.random() < _DUELS]
        try:
            self._searching[self._client.queue(playlist, *players).id] = circle
        except ServiceError:  # the user has queued one of them
            self._resting.append(circle)

    def _find_matches(self) -> None:
        for ticket in map(self._client.ticket, list(self._searching)):
            if ticket.match:
                ends = time.time() + _MATCH_S * self._rng.uniform(0.5, 1.5)
                self._playing.setdefault(ticket.match.id, ends)
                self._in_match.setdefault(ticket.match.id, []).append(
                    self._searching.pop(ticket.id)
                )
            elif ticket.status != "searching":
                self._resting.append(self._searching.pop(ticket.id))

    def _result(self, match: MatchState) -> list[dict[str, Any]]:
        names = [name for team in match.teams for name in team]
        lineups = Lineups(np.array([len(match.teams)]), np.array(list(map(len, match.teams))))
        quits = self._rng.random(len(names)) < _QUITS
        visitors = self._people.skill.mean()  # the user may queue players too
        skills = np.array([self._skill_of.get(name, visitors) for name in names])
        result = play(lineups, skills, np.where(quits, 0.5, 1.0), 0.0, _MATCH_S, self._rng)
        counts = zip(
            names, result.kills.tolist(), result.deaths.tolist(), quits.tolist(), strict=True
        )
        rows = {name: {"id": name, "kills": k, "deaths": d, "quit": q} for name, k, d, q in counts}
        return [
            {"rank": rank, "team_score": score, "players": [rows[name] for name in team]}
            for team, rank, score in zip(
                match.teams, result.rank.tolist(), result.score.tolist(), strict=True
            )
        ]
