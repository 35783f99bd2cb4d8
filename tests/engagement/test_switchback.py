"""The statistics of a switchback, on totals that share no code with it."""

import numpy as np
import pytest

from benchmarks.hours import hourly_quits
from tossup.engagement.power import Past
from tossup.engagement.switchback import Switchback, Totals, standard_error
from tossup.model.experiments import draw_schedule

TIMES = 3600.0 * np.arange(96)


def run(seed, effect, draws=399):
    is_b = np.array(list(draw_schedule(seed, len(TIMES)))) == "B"
    totals = Totals(*hourly_quits(np.random.default_rng(seed), is_b, effect))
    return Switchback(TIMES, is_b, seed, draws), totals, is_b


def effects(effect, runs):
    return [test.effect(totals) for test, totals, _ in (run(seed, effect) for seed in range(runs))]


def test_with_no_effect_one_run_in_twenty_finds_one():
    assert 0.03 <= np.mean([one.p_value < 0.05 for one in effects(0, 1000)]) <= 0.07


def test_intervals_cover_a_planted_effect_and_a_plan_keeps_its_promise():
    errors = [standard_error(TIMES, run(seed, 0)[1]) for seed in range(20)]
    planted = Past(0.15, np.mean(errors) * 2, 4, None, []).smallest_seen(4)
    found = effects(planted, 400)
    assert 0.92 <= np.mean([one.low <= planted <= one.high for one in found]) <= 0.98
    assert np.mean([one.value for one in found]) == pytest.approx(planted, rel=0.06)
    assert 0.72 <= np.mean([one.p_value < 0.05 for one in found]) <= 0.88


@pytest.mark.parametrize("tests", [1, 5])
def test_the_interval_ends_where_the_test_begins_to_reject(tests):
    test, totals, is_b = run(3, 0.01, 1999)
    found = test.effect(totals, tests)

    def chance(effect):
        return test.effect(
            Totals(totals.amount - effect * totals.base * is_b, totals.base), tests
        ).p_value

    for end, outwards in ((found.low, -1e-7), (found.high, 1e-7)):
        assert chance(end + outwards) <= 0.05 + 1e-9 < chance(end - outwards)


def test_the_hour_of_day_is_not_taken_for_an_effect():
    evening = TIMES // 3600 % 24 >= 16
    is_b = np.where(np.arange(96) % 5, evening, ~evening)  # the coin happened to like evenings
    test = Switchback(TIMES, is_b, 0)
    rates = 0.1 - 0.05 * np.cos((TIMES / 3600 - 20) * np.pi / 12) + 0.002 * is_b
    assert test.effect(Totals(1000 * rates, np.full(96, 1000.0))).value == pytest.approx(0.002)


def test_too_few_blocks_give_nothing_and_a_constant_gives_no_effect():
    test, totals, _ = run(0, 0)
    assert test.effect(Totals(*(part * (np.arange(96) < 23) for part in totals))) is None
    assert test.effect(Totals(0 * totals.base, totals.base)).p_value == 1
    assert test.effect(Totals(0.3 * totals.base, totals.base)).p_value == 1
