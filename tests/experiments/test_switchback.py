"""The statistics of a switchback, on totals that share no code with it."""

import numpy as np
import pytest

from benchmarks.hours import draining_pool, fading, quits_by_block
from tossup.experiments.engine.analysis import attrition_of
from tossup.experiments.engine.plan import draw_schedule
from tossup.experiments.engine.power import PowerAnalysis, effective_sd
from tossup.experiments.engine.switchback import Switchback, Totals

TIMES = 3600.0 * np.arange(96)


def run(seed, planted, draws=199, blocks=96, block_h=1):
    is_b = np.array(list(draw_schedule(seed, blocks))) == "B"
    totals = Totals(*quits_by_block(np.random.default_rng(seed), is_b, planted, block_h))
    return Switchback(3600.0 * block_h * np.arange(blocks), is_b, seed, draws), totals, is_b


def effects(planted, runs, **size):
    each = (run(seed, planted, **size) for seed in range(runs))
    return [effect for switchback, totals, _ in each if (effect := switchback.effect(totals))]


def test_the_false_positive_rate_is_five_percent():
    assert 0.03 <= np.mean([one.p_value < 0.05 for one in effects([0], 500, blocks=48)]) <= 0.07


def test_intervals_have_95_percent_coverage_and_a_plan_has_80_percent_power():
    noise = np.mean([effective_sd(TIMES, run(seed, [0])[1]) for seed in range(20)])
    power = PowerAnalysis(0.15, noise, 3600, 4, None, [])
    found = effects([planted := power.detectable_effect(4)], 300)
    assert 0.92 <= np.mean([one.low <= planted <= one.high for one in found]) <= 0.98
    assert np.mean([one.value for one in found]) == pytest.approx(planted, rel=0.06)
    assert 0.72 <= np.mean([one.p_value < 0.05 for one in found]) <= 0.88
    assert power.days_to_detect(planted) == pytest.approx(4, abs=0.25)


@pytest.mark.parametrize(
    ("planted", "size"),
    [
        ([0.035, 0.015], {}),
        ([0, 0, 0.05], {}),
        ([-0.03, 0.06], {}),
        ([-0.05, 0, 0, 0, 0, 0.1], {"draws": 999}),
        (fading(0.1, 0.7), {}),
        ([-0.05, 0.1], {"blocks": 24}),
        ([0.05, 0, 0, 0, 0.05], {"block_h": 0.25}),
    ],
)
def test_intervals_hold_the_total_of_an_effect_that_carries_over(planted, size):
    found, truth = effects(planted, 80, **size), sum(planted)
    assert np.mean([one.low <= truth <= one.high for one in found]) >= 0.9
    assert np.mean([one.p_value < 0.05 and one.value * truth < 0 for one in found]) <= 0.025
    assert all((one.p_value <= 0.05) == (one.low * one.high > 0) for one in found)


def test_the_parts_are_found_and_add_up():
    switchback, totals, _ = run(1, [-0.05, 0.1, 0.05])
    total = switchback.effect(totals)
    now, later = switchback.parts(totals, total.horizon)
    assert now.low < -0.05 < now.high < 0 < later.low < 0.15 < later.high
    assert now.value + later.value == pytest.approx(total.value)


def test_carry_over_up_to_the_longest_horizon_leaves_that_end_open():
    switchback, _, is_b = run(1, [0], 1999, blocks=48, block_h=1 / 12)
    rates = 0.5 + np.convolve(is_b, [-0.3, *[0] * 6, *[0.02] * 6])[:48]
    endless = switchback.effect(Totals(1000 * rates, np.full(48, 1000.0)))
    assert (endless.high, endless.p_value) == (np.inf, 1)


def test_the_arm_that_drains_the_pool_is_blamed_and_the_other_is_not():
    switchback, _, is_b = run(0, [0], 1999)
    played, stops = draining_pool(np.random.default_rng(0), is_b)
    (loss,) = attrition_of(switchback, {"stop": Totals(stops, played)})
    assert loss.arm == "B" and loss.share == pytest.approx(0.03 / 0.21, rel=0.4)


@pytest.mark.parametrize(("now", "blamed"), [(0, ["B"]), (150, [])])
def test_players_missing_from_the_next_block_are_a_loss_unless_they_played_early(now, blamed):
    switchback, _, is_b = run(0, [0], 1999)
    played = np.random.default_rng(0).poisson(1000 + np.convolve(is_b, [now, -130])[:96])
    losses = attrition_of(switchback, {"matches": Totals(played, np.ones(96))})
    assert [loss.arm for loss in losses if loss.arm == "B"] == blamed


@pytest.mark.parametrize("tests", [1, 5])
def test_the_interval_ends_where_the_test_begins_to_reject(tests):
    switchback, totals, is_b = run(3, [0.01], 1999)
    found = switchback.effect(totals, tests)

    def p_value(effect):
        return switchback.effect(
            Totals(totals.amount - effect * totals.base * is_b, totals.base), tests
        ).p_value

    for end, outwards in ((found.low, -1e-7), (found.high, 1e-7)):
        assert p_value(end + outwards) <= 0.05 + 1e-9 < p_value(end - outwards)


def test_the_hour_of_day_is_not_taken_for_an_effect():
    evening = TIMES // 3600 % 24 >= 16
    is_b = np.where(np.arange(96) % 5, evening, ~evening)  # the coin happened to like evenings
    switchback = Switchback(TIMES, is_b, 0)
    rates = 0.1 - 0.05 * np.cos((TIMES / 3600 - 20) * np.pi / 12) + 0.002 * is_b
    assert switchback.effect(Totals(1000 * rates, np.full(96, 1000.0))).value == pytest.approx(
        0.002
    )


def test_too_few_blocks_give_nothing_and_a_constant_gives_no_effect():
    switchback, totals, _ = run(0, [0])
    assert switchback.effect(Totals(*(part * (np.arange(96) < 23) for part in totals))) is None
    assert switchback.effect(Totals(0 * totals.base, totals.base)).p_value == 1
    assert switchback.effect(Totals(0.3 * totals.base, totals.base)).p_value == 1
