"""What makes one of two nearly even splits the better: teams that are made up alike.

Each category of players, such as the newcomers, should be dealt out evenly. A split pays for every
pair of teammates in a category beyond the fewest possible. That is the objective of the maximally
diverse grouping problem, also known as anticlustering.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from tossup.core.playlist import Playlist
from tossup.core.text import plain_name
from tossup.core.tickets import ANY_ROLE, Player
from tossup.teams.engine.partitions import Floats, Penalty

NEWCOMER_GAMES: int = Playlist.model_fields["newcomer_games"].default
# Times the upper quartile of the distances from the median: nine deviations, if skills are normal.
OUTLIER_FENCE = 8
# In margins. Above 1, so that parting two newcomers or two medics is worth any nearly even split.
PAIR_PRICE = 2
# Of the skill by which a pair stands out, over the team size. Low, as the means count it already:
# two 2000s and two 1000s on one team of four, among 1500s, are as bad as a gap of 38.
STAR_PRICE = 0.15


def even_margin(skills: Floats, teams: int) -> float:
    """How far above the least gap a split is still nearly even.

    It is half the mean gap between two teams drawn at random from normal skills with the group's
    standard deviation. Outliers are left out of that, or one would make every split look even.
    """
    distances = np.abs(skills - np.median(skills))
    fence = OUTLIER_FENCE * np.quantile(distances, 0.75, method="lower") or math.inf
    return float(skills[distances <= fence].std()) / math.sqrt(math.pi * len(skills) / teams)


def spread_penalty(players: Sequence[Player], teams: int, margin: float) -> Penalty:
    """The penalty of a team of these players, in skill."""
    pairs, base = np.zeros((len(players), len(players))), 0.0
    # Among equal skills the margin is 0, and any price will do.
    priced = [(category, PAIR_PRICE * margin or 1.0) for category in sorted(_categories(players))]
    for category, price in (*priced, *_skill_tiers(players, teams)):
        if not 1 < len(category) < len(players):
            continue  # every split deals it out evenly
        # A team with c of them pays (c - fewest)(c - most) / 2, which is 0 for a fair share. Over
        # all teams that adds up to the surplus pairs.
        fewest, most = len(category) // teams, -(-len(category) // teams)
        pairs[np.ix_(category, category)] += price / 2
        pairs[category, category] -= price * (fewest + most) / 2
        base += price * fewest * most / 2
    return Penalty(pairs, base)


def _categories(players: Sequence[Player]) -> set[tuple[int, ...]]:
    """The newcomers, those of them with no game, and for each role who accepts and favours it."""
    members: dict[tuple[str, str], list[int]] = {}
    for number, player in enumerate(players):
        games = math.inf if player.games_played is None else player.games_played
        roles = list(dict.fromkeys(map(plain_name, player.roles)))
        labels = [("accepts", role) for role in roles if role not in ANY_ROLE]
        labels += [("favours", role) for role in roles[:1] if role not in ANY_ROLE]
        labels += [("games", "few")] * (games < NEWCOMER_GAMES) + [("games", "none")] * (games == 0)
        for label in labels:
            members.setdefault(label, []).append(number)
    return set(map(tuple, members.values()))


def _skill_tiers(players: Sequence[Player], teams: int) -> Iterator[tuple[tuple[int, ...], float]]:
    """Those above each step in skill, priced by its height. This deals out the weakest too."""
    for below, above in pairwise(sorted({player.skill for player in players})):
        tier = tuple(number for number, player in enumerate(players) if player.skill >= above)
        yield tier, STAR_PRICE * (above - below) * teams / len(players)
