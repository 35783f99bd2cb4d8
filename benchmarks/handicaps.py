"""The handicap rules, and the speed of a lookup: python -m benchmarks.handicaps

Its matches are played fight by fight through the public API, and share no code with
`tossup handicap simulate`.
"""

import random
import statistics
import timeit

from benchmarks.measuring import print_heading, print_machine, print_row
from tossup import HandicapRule, Handicaps

RULES = {
    "none": HandicapRule(factor=1),
    "zscore": HandicapRule(name="zscore"),
    "steady": HandicapRule(),
}


def fight(handicaps, rng, one, other, ratio=1.0):
    """The winner. The odds are the ratio of the skills times the ratio of the two scales."""
    odds = ratio * handicaps.scale(one, other) / handicaps.scale(other, one)
    winner, loser = (one, other) if rng.random() < odds / (1 + odds) else (other, one)
    handicaps.kill(winner, loser)
    return winner


def duels(rule, ratio, matches):
    """The share that the better player wins, and the share in which the other scores."""
    rng, wins, scored = random.Random(0), 0, 0
    for _ in range(matches):
        handicaps, frags = Handicaps(rule), {"better": 0, "worse": 0}
        for player in frags:
            handicaps.join(player)
        while max(frags.values()) < 20:
            frags[fight(handicaps, rng, "better", "worse", ratio)] += 1
        wins, scored = wins + (frags["better"] == 20), scored + (frags["worse"] > 0)
    return wins / matches, scored / matches


def late_joiner(rule, matches):
    """The share of fights won by an equal who joins five others after 105 of 150 fights."""
    rng, results = random.Random(0), []
    for _ in range(matches):
        handicaps, players = Handicaps(rule), list("abcde")
        for player in players:
            handicaps.join(player)
        for number in range(150):
            if number == 105:
                handicaps.join("late")
                players.append("late")
            winner = fight(handicaps, rng, *(pair := rng.sample(players, 2)))
            results += [winner == "late"] * ("late" in pair)
    return statistics.fmean(results)


def lookups():
    handicaps, frags = Handicaps("zscore"), {f"p{number}": number for number in range(16)}
    for player, score in frags.items():
        handicaps.update(player, frags=score)

    def afresh():
        return 1.2 ** ((frags["p9"] - frags["p3"]) / statistics.pstdev(frags.values()))

    def after_a_kill():
        handicaps.kill("p1", "p2")
        return handicaps.scale("p3", "p9")

    print_heading("With 16 players", "Microseconds")
    for name, work, times in (
        ("A lookup between score changes", lambda: handicaps.scale("p3", "p9"), 200_000),
        ("The formula worked out at each hit, with the standard library", afresh, 5000),
        ("A kill, and the first lookup after it", after_a_kill, 2000),
    ):
        print_row(name, f"{min(timeit.repeat(work, number=times, repeat=5)) / times * 1e6:.2f}")


if __name__ == "__main__":
    print_machine()
    print_heading("Rule", "1.5:1 wins", "50:1 wins", "1:50 scores", "A late joiner's fights")
    for name, rule in RULES.items():
        shares = duels(rule, 1.5, 4000)[0], *duels(rule, 50, 4000), late_joiner(rule, 1000)
        print_row(name, *(f"{share:.1%}" for share in shares))
    lookups()
