"""From rounds, which sides win, to a match, which teams win. A team is named by its first side."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from tossup.games.engine.records import Game, Participant
from tossup.games.engine.valve.rounds import Part, Player, Round, other_side, sides_swapped


def swaps(rounds: Sequence[Round]) -> Iterator[bool]:
    """For each round, whether the teams have the other sides than they began with."""
    swapped, sure = False, Round(0, 0)
    for one in rounds:
        if sides_swapped(sure, one):
            swapped, sure = not swapped, Round(0, 0)
        # A plugin may move players without a line, so their last sure sides are what counts.
        sure.parts |= {player: part for player, part in one.parts.items() if part.seen}
        yield swapped


def round_wins(rounds: Sequence[Round]) -> Counter[str]:
    return Counter(
        _team(one.winner, swapped)
        for one, swapped in zip(rounds, swaps(rounds), strict=True)
        if one.winner
    )


def logged_scores(rounds: Sequence[Round]) -> Counter[str]:
    """The game moves the scores with the teams when they change sides."""
    *_, swapped = swaps(rounds)
    return Counter({_team(side, swapped): score for side, score in rounds[-1].scores.items()})


def match_of(
    rounds: Sequence[Round],
    scores: Counter[str],
    *,
    played_on: str | None,
    mode: str,
    finished: bool,
    whole: bool = True,
    has_assists: bool = True,
    last_round_decides: bool = False,
) -> Game:
    """Unless the log holds the `whole` match, counts and times are unknown."""
    parts = defaultdict[Player, list[tuple[str, Part]]](list)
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
        map=played_on,
        mode=mode,
        started_at=rounds[0].started_at,
        duration_s=sum(one.end - one.start for one in rounds) if whole else None,
        players=players,
        team_scores=scores,
        finished=finished,
    )


def _team(side: str, swapped: bool) -> str:
    return other_side(side) if swapped else side


def _participant(player: Player, played: Sequence[tuple[str, Part]]) -> Participant:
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
