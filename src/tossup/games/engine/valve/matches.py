"""From rounds, which sides win, to a match, which teams win. A team is named by its first side."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from tossup.games.engine.records import Game, Participant
from tossup.games.engine.valve.rounds import (
    RoundStats,
    ValvePlayer,
    ValveRound,
    other_side,
    sides_swapped,
)

# The rounds in a half under the leagues' rules: MR15 or MR12, and in overtime MR5 or MR3.
_REGULAR, _OVERTIME = (15, 12), (5, 3)


def swaps(rounds: Sequence[ValveRound]) -> Iterator[bool]:
    """For each round, whether the teams have the other sides than they began with."""
    swapped, confirmed = False, ValveRound(0, 0)
    for one in rounds:
        if sides_swapped(confirmed, one):
            swapped, confirmed = not swapped, ValveRound(0, 0)
        # A plugin may move players without a line, so their last confirmed sides are what counts.
        confirmed.parts |= {player: part for player, part in one.parts.items() if part.seen}
        yield swapped


def round_wins(rounds: Sequence[ValveRound]) -> Counter[str]:
    return Counter(
        _team(one.winner, swapped)
        for one, swapped in zip(rounds, swaps(rounds), strict=True)
        if one.winner
    )


def logged_scores(rounds: Sequence[ValveRound]) -> Counter[str]:
    """The game moves the scores with the teams when they change sides."""
    *_, swapped = swaps(rounds)
    return Counter({_team(side, swapped): score for side, score in rounds[-1].scores.items()})


def match_of(
    rounds: Sequence[ValveRound],
    scores: Counter[str],
    *,
    map_name: str | None,
    mode: str,
    finished: bool,
    whole: bool = True,
    has_assists: bool = True,
    last_round_decides: bool = False,
) -> Game:
    """Unless the log holds the `whole` match, counts and times are unknown."""
    parts = defaultdict[ValvePlayer, list[tuple[str, RoundStats]]](list)
    last, swapped = rounds[-1], list(swaps(rounds))
    for one, other_way in zip(rounds, swapped, strict=True):
        for player, part in one.parts.items():
            parts[player].append((_team(part.side, other_way), part))
    winner = _team(last.winner, swapped[-1]) if last_round_decides and last.winner else None
    counts_known = whole and all(one.counts_known for one in rounds)
    players = []
    for player, played in parts.items():
        one_player = _participant(player, played)
        players.append(
            replace(
                one_player,
                won=one_player.team == winner,
                left=not (player in last.parts and last.parts[player].stayed),
                kills=one_player.kills if counts_known else None,
                deaths=one_player.deaths if counts_known else None,
                assists=one_player.assists if counts_known and has_assists else None,
            )
        )
    # Only the end goes into the id, so that a copy without the start or the map has the same.
    stayed = sorted(one.account or "?" for one in players if not one.left)
    outline = ascii((last.ended_at, stayed, sorted((+scores).values())))
    return Game(
        id=f"v{hashlib.sha256(outline.encode()).hexdigest()[:14]}",
        map=map_name,
        mode=mode,
        started_at=rounds[0].started_at,
        duration_s=sum(one.end - one.start for one in rounds) if whole else None,
        players=players,
        team_scores=scores,
        finished=finished,
    )


def _team(side: str, swapped: bool) -> str:
    return other_side(side) if swapped else side


def _participant(player: ValvePlayer, played: Sequence[tuple[str, RoundStats]]) -> Participant:
    time_on, heroes = Counter[str](), Counter[str]()
    for team, part in played:
        time_on[team] += 1 + part.seconds if part.seen else 0
        heroes += part.heroes
    kills = sum(part.kills for _, part in played)
    return Participant(
        player.name,
        account=player.account,
        team=time_on.most_common(1)[0][0],
        score=kills,
        kills=kills,
        deaths=sum(part.deaths for _, part in played),
        assists=sum(part.assists for _, part in played),
        played_s=sum(part.seconds for _, part in played),
        heroes=heroes,
        bot=player.bot,
    )


def league_matches(runs: Sequence[Sequence[ValveRound]]) -> Iterator[tuple[list[ValveRound], bool]]:
    """The rounds of each match that went into a second half, and whether it was finished.

    Counter-Strike 1.6 and Source know nothing of halves: the players restart the game for each, and
    change sides in between. So a match is several runs of rounds, among those of warm-ups, knife
    rounds and false starts.
    """
    rest = [won for run in runs if (won := [one for one in run if one.winner])]
    while period := _period(rest, _REGULAR):
        rounds, finished, rest = period
        while finished and _is_tied(rounds) and (period := _period(rest, _OVERTIME)):
            more, finished, rest = period
            rounds += more
        yield rounds, finished


def _period(
    runs: list[list[ValveRound]], lengths: Sequence[int]
) -> tuple[list[ValveRound], bool, list[list[ValveRound]]] | None:
    """The rounds of the first two halves, whether the second was played out, and the later runs."""
    first: list[ValveRound] = []
    broken_off = None
    for at, run in enumerate(runs):
        if first and sides_swapped(first[0], run[0]):
            for played in range(1, min(len(run), len(first)) + 1):
                rounds = first + run[:played]
                if played == len(first) or max(round_wins(rounds).values()) > len(first):
                    return rounds, True, runs[at + 1 :]
            broken_off = first + run
        elif length := next((length for length in lengths if length <= len(run)), 0):
            first = run[:length]  # what came before it on the same sides was a warm-up
    return (broken_off, False, []) if broken_off else None


def _is_tied(rounds: Sequence[ValveRound]) -> bool:
    wins = round_wins(rounds)
    return wins["CT"] == wins["T"]
