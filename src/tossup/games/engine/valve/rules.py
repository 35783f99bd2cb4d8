"""Which rounds make a match: the restarts, round results and endings of each game."""

import re
from collections.abc import Iterator
from dataclasses import replace

from tossup.games.engine.names import visible_name
from tossup.games.engine.records import BEGUN_EARLIER, NO_RESULT, STILL_GOING, UNFINISHED, Game
from tossup.games.engine.valve.lines import side_of
from tossup.games.engine.valve.matches import (
    league_matches,
    logged_scores,
    match_of,
    round_wins,
    swaps,
)
from tossup.games.engine.valve.rounds import RoundTracker, ValveRound

_WORLD = re.compile(r'World triggered "([^"]*)"(?: (?:on|reason|\(winner) "([^"]*)")?')
_RESTARTS = ("Restart_Round", "Game_Commencing", "Match_Start", "Warmup_Start", "Warmup_End")
_CS_ROUND = re.compile(
    r'(?:Team "(\w+)"|World) triggered "(\w+)" \(CT "(\d{1,4})"\) \(T "(\d{1,4})"\)', re.ASCII
)
_CS_OVER = re.compile(r"Game Over: (\w+) (?:.* )?(\S+) +score (\d{1,4}):(\d{1,4})\b", re.ASCII)
_SCORE = re.compile(
    r'Team "(\w+)" (scored|current score|final score) "(-?\d{1,6})"(?: with "(\d{1,3})")?', re.ASCII
)
_NO_ROUNDS = ("deathmatch", "gungameprogressive")  # modes whose scores are not logged


class MapRounds:
    """The rounds on one map. A run is the rounds from one restart to the next."""

    def __init__(self, tracker: RoundTracker, map_name: str | None) -> None:
        self._tracker, self._map = tracker, map_name
        self._run: list[ValveRound] = []
        self._earlier_runs: list[list[ValveRound]] = []
        self._saw_start = False  # of the run's first round
        self._in_round = self._in_stage = False
        self._scored = False  # Counter-Strike 1.6 has given its closing scores
        self._has_game_over = False  # true of CS:GO and later, and of Team Fortress 2
        self._ending: str | None = None  # Team Fortress 2's reason, until its final scores
        self._surrendered = False
        self._final: dict[str, int] = {}
        self.between_rounds = False  # Team Fortress 2's rounds, when the losers cannot fight back
        self.has_assists = False

    def take(self, event: str) -> Iterator[Game | str]:
        world = _WORLD.match(event)
        if world and world[1].startswith(_RESTARTS):
            self._has_game_over |= world[1] == "Match_Start"
            self._map = visible_name(world[2] or "") or self._map
            self._restart()
        elif found := _CS_ROUND.match(event):
            self._has_game_over |= found[2].startswith("SFUI_")
            self._surrendered = "Surrender" in found[2]
            end = self._end_round if self._surrendered else self._end_cs_round
            end(side_of(found[1]), {"CT": int(found[3]), "T": int(found[4])})
        elif found := _CS_OVER.match(event):
            self._map = visible_name(found[2])
            yield self._cs_game_over(found[1].lower(), {"CT": int(found[3]), "T": int(found[4])})
        elif (found := _SCORE.match(event)) and (side := side_of(found[1])):
            if found[4] and found[2] != "scored":
                self._tracker.apply_team_size(side, int(found[4]), self._run)
            yield from self._score(side, found[2], int(found[3]))
        elif world:
            self._world(world[1], world[2])

    def close(self, map_ended: bool) -> Iterator[Game | str]:
        """What no line has ended. Before CS:GO, a match ends with its map."""
        runs = [*self._earlier_runs, self._run]
        ended = map_ended or self._scored
        leagues = [] if self._has_game_over else list(league_matches(runs))
        for rounds, finished in leagues:
            yield (
                match_of(
                    rounds,
                    round_wins(rounds),
                    map_name=self._lower_map,
                    mode="counter-strike",
                    finished=finished,
                    has_assists=self.has_assists,
                )
                if finished or ended
                else STILL_GOING
            )
        played = [run for run in runs if any(one.has_kills for one in run)]
        if played and not leagues:
            if played[-1] is not self._run:
                yield self._match(played[-1], finished=False)
            elif ended:
                yield self._match(self._run, finished=not self._has_game_over)
            else:
                yield STILL_GOING
            yield from [UNFINISHED] * (len(played) - 1)
        elif not (played or self._has_game_over) and self._tracker.round.has_kills:
            yield NO_RESULT  # a game without rounds, such as Half-Life's deathmatch

    @property
    def _lower_map(self) -> str | None:
        return self._map.lower() if self._map else None

    def _world(self, event: str, detail: str | None) -> None:
        if event == "Round_Start":
            self._start_round()
        elif event == "Round_End":
            self._scored = False  # later games give the scores after every round
        elif event == "Mini_Round_Win":  # one stage of a map
            self._in_stage = self.between_rounds = True
        elif event in ("Round_Win", "Round_Stalemate"):
            self._has_game_over = self.between_rounds = True
            self._end_round(side_of(detail), {})
        elif event == "Game_Over":
            self._ending, self._final = detail, {}

    def _start_round(self) -> None:
        if not self._in_stage:
            if not self._run:
                self._restart()
            elif self._in_round and self._is_tf2(self._run) and self._tracker.round.has_kills:
                self._restart()  # which that game logs in no other way
        self._in_round, self._in_stage, self._scored, self.between_rounds = (
            True,
            False,
            False,
            False,
        )

    def _restart(self) -> None:
        if self._run:
            self._earlier_runs.append(self._run)
        self._tracker.restart()
        self._run, self._saw_start = [], True
        self._in_round = self._in_stage = self._surrendered = self.between_rounds = False

    def _end_round(self, winner: str | None, scores: dict[str, int]) -> None:
        ended = self._tracker.end_round()
        ended.winner, ended.scores = winner, scores
        self._run.append(ended)
        self._in_round = self._in_stage = False

    def _end_cs_round(self, winner: str | None, scores: dict[str, int]) -> None:
        total = sum(scores.values())
        if winner and total == 1 and self._run and self._run[-1].total:  # a restart without a line
            self._earlier_runs.append(self._run)
            self._run = []
        while winner and self._run and self._run[-1].total >= total:
            self._run.pop()  # a backup was restored, and the round is played again
        self._end_round(winner, scores)

    def _cs_game_over(self, mode: str, scores: dict[str, int]) -> Game | str:
        if not self._run or self._run[-1].total != sum(scores.values()):
            self._end_round(None, scores)
        self._has_game_over, surrender = True, self._surrendered
        game = self._match(self._run, finished=True, mode=mode, last_round_decides=surrender)
        self._reset()
        return NO_RESULT if mode in _NO_ROUNDS else replace(game, forfeited=surrender)

    def _score(self, side: str, kind: str, score: int) -> Iterator[Game | str]:
        if kind == "scored":
            self._scored = not self._has_game_over
        elif kind == "current score" and self._run:
            self._run[-1].scores[side] = score
        elif kind == "final score":
            self._final[side] = score
            if len(self._final) == 2:
                yield self._tf2_game_over()

    def _tf2_game_over(self) -> Game | str:
        if not (self._run or self._saw_start):
            self._reset()
            return BEGUN_EARLIER
        if self._in_round or not self._run:
            self._end_round(None, {})
        self._run[-1].scores, self._has_game_over = self._final, True
        # In stopwatch each team attacks once, and the second round is won by the better attack.
        stopwatch = list(swaps(self._run)) == [False, True] and "Time" not in (self._ending or "")
        game = self._match(self._run, True, "stopwatch" if stopwatch else None, stopwatch)
        self._reset()
        return game

    def _reset(self) -> None:
        """Whatever came before a finished match was its warm-up."""
        self._restart()
        self._earlier_runs, self._saw_start, self._ending, self._final = [], False, None, {}

    def _match(
        self,
        run: list[ValveRound],
        finished: bool,
        mode: str | None = None,
        last_round_decides: bool = False,
    ) -> Game:
        tf2, wins, scores = self._is_tf2(run), round_wins(run), logged_scores(run)
        whole = run[0].total <= 1 or (tf2 and self._saw_start)
        # Some plugins swap the players but not the scores. In Team Fortress 2 captures score too.
        if not scores or (not tf2 and wins.total() == scores.total()):
            scores = wins
        return match_of(
            run,
            scores,
            map_name=self._lower_map,
            mode=mode or ("tf2" if tf2 else "counter-strike"),
            finished=finished,
            whole=whole,
            has_assists=self.has_assists or self._has_game_over,
            last_round_decides=last_round_decides,
        )

    @staticmethod
    def _is_tf2(run: list[ValveRound]) -> bool:
        return "CT" not in run[0].scores
