"""League matches in Counter-Strike 1.6 and Source, which know nothing of halves.

The players restart the game for each half, and change sides in between. So a match is several
runs of rounds among those of warm-ups, knife rounds and false starts.
"""

from collections.abc import Iterator, Sequence

from tossup.games.engine.valve.matches import round_wins
from tossup.games.engine.valve.rounds import Round, sides_swapped

# The rounds in a half under the leagues' rules: MR15 or MR12, and in overtime MR5 or MR3.
_REGULAR, _OVERTIME = (15, 12), (5, 3)


def league_matches(runs: Sequence[Sequence[Round]]) -> Iterator[tuple[list[Round], bool]]:
    """The rounds of each match that went into a second half, and whether it was finished."""
    rest = [won for run in runs if (won := [one for one in run if one.winner])]
    while period := _period(rest, _REGULAR):
        rounds, finished, rest = period
        while finished and _is_tied(rounds) and (period := _period(rest, _OVERTIME)):
            more, finished, rest = period
            rounds += more
        yield rounds, finished


def _period(
    runs: list[list[Round]], lengths: Sequence[int]
) -> tuple[list[Round], bool, list[list[Round]]] | None:
    """The rounds of the first two halves, whether the second was played out, and the later runs."""
    first: list[Round] = []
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


def _is_tied(rounds: Sequence[Round]) -> bool:
    wins = round_wins(rounds)
    return wins["CT"] == wins["T"]
