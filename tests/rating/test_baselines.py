import random

import pytest
import trueskill

from tests.conftest import sized
from tossup import Played, RatingParameters, Ratings
from tossup.rating.engine.records import LUCK

POINTS = LUCK / (25 / 6)  # in one unit of the package's scale


@pytest.mark.parametrize("draw_chance", [0.1, 0.3])
def test_the_classic_model_agrees_with_the_trueskill_package(draw_chance):
    """Over duels, uneven teams, several teams, draws and partial play."""
    rng = random.Random(0)
    peer = trueskill.TrueSkill(draw_probability=draw_chance, backend="scipy")
    ours = Ratings(RatingParameters(classic={"draw_chance": draw_chance}), model="classic")
    theirs = {str(number): peer.create_rating() for number in range(20)}
    for _ in range(sized(50, 150)):
        names = iter(rng.sample(list(theirs), 12))
        teams = [[next(names) for _ in range(rng.randint(1, 3))] for _ in range(rng.randint(2, 4))]
        ranks = [rng.randint(1, 4) for _ in teams]
        shares = [[rng.choice([1, 1, 0.5]) for _ in team] for team in teams]
        groups = [{name: theirs[name] for name in team} for team in teams]
        for group in peer.rate(groups, ranks, shares, min_delta=1e-9):
            theirs |= group
        played = [
            [Played(name, played_s=600 * share) for name, share in zip(*both, strict=True)]
            for both in zip(teams, shares, strict=True)
        ]
        ours.rate(played, ranks=ranks, duration_s=600)
    for name, rating in theirs.items():
        assert 25 + (ours[name].skill - 1500) / POINTS == pytest.approx(rating.mu, abs=1e-4)
        assert ours[name].uncertainty / POINTS == pytest.approx(rating.sigma, abs=1e-4)


def test_elo_follows_the_textbook():
    ratings = Ratings(RatingParameters(elo={"k": 32}), model="elo")
    assert ratings.rate(["a", "b"])["a"].after == 1516
    expected = 1 / (1 + 10 ** (-32 / 400))
    assert ratings.predict(["a", "b"])[0] == pytest.approx(expected)
    drawn = ratings.rate(["a", "b"], ranks=[1, 1])
    assert drawn["a"].after == pytest.approx(1516 + 32 * (0.5 - expected))
