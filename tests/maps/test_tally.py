import numpy as np
import pytest

from tossup.core.errors import InputError
from tossup.maps.engine.bots import pairing_of
from tossup.maps.engine.judges import Purpose, Seeds
from tossup.maps.engine.tally import entropy, joined, tally_of_deaths


def match(first, second):
    return tally_of_deaths(np.array([[1, 0, 4, 5, 5]] * first + [[0, 1, 4, 5, 5]] * second), 2)


@pytest.mark.parametrize(
    ("kills", "expected"),
    [([5, 5], 1), ([6, 4], 0.971), ([8, 2], 0.722), ([9, 0], 0), ([3, 3, 3], 1), ([0, 0], 0)],
)
def test_entropy_is_one_when_even_and_nothing_without_kills(kills, expected):
    assert entropy(np.array(kills)) == pytest.approx(expected, abs=5e-4)


def test_a_suicide_is_nobodys_kill_and_a_pistol_is_not_the_intended_weapon():
    deaths = np.array([[0, 0, 3, 1, 1], [1, 0, 4, 1, 1], [1, 0, 6, 1, 1], [0, 1, 1, 1, 1]])
    tally, pairing = tally_of_deaths(deaths, 2), pairing_of(["rifle:50", "shotgun:50"])
    assert tally.by_bot.tolist() == [2, 1]
    assert tally.suicides.tolist() == [[1, 0]]
    assert [tally.intended_share(pairing, bot) for bot in (0, 1)] == [0.5, 1]


def test_matches_that_disagree_widen_the_interval():
    steady = joined([match(20, 20)] * 10).share(0)
    streaky = joined([match(35, 5), match(5, 35)] * 5).share(0)
    assert steady.value == streaky.value == 0.5
    assert steady.high - steady.low == pytest.approx(0.098, abs=0.002)
    assert streaky.high - streaky.low > 0.35


def test_a_report_never_meets_a_seed_of_any_search():
    searched = {seed for origin in range(50) for seed in Seeds(origin, Purpose.SEARCH).take(2000)}
    report = Seeds(0, Purpose.REPORT)
    fresh = [*report.take(500), *report.take(500)]
    assert len(set(fresh) - searched) == 1000


@pytest.mark.parametrize(
    ("bots", "said"),
    [
        (["rifle:50"], "2 to 8 bots"),
        (["rifle:1"] * 9, "2 to 8 bots"),
        (["rifle", "rifle:5"], "WEAPON:SKILL"),
        (["rifel:5", "rifle:5"], "did you mean 'rifle'"),
        (["pistol:5", "rifle:5"], "cannot hold a bot to the pistol"),
        (["rifle:101", "rifle:5"], "from 1 to 100"),
    ],
)
def test_a_bad_bot_is_named(bots, said):
    with pytest.raises(InputError, match=said):
        pairing_of(bots)
