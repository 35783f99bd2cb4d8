import numpy as np
import pytest

from tossup.maps.engine.search import nsga2

FRONT = [[0, 10], [1, 9], [2, 8], [6, 4], [10, 0]]


def kept(objectives, count, violations=None):
    violations = np.array(violations or [0] * len(objectives))
    return nsga2.select(np.array(objectives, float), violations, count, np.random.default_rng(0))


def test_equal_rows_share_a_front_and_a_beaten_one_is_left_out():
    rows = np.array([[1, 2], [1, 2], [1, 3], [2, 1]])
    assert nsga2.non_dominated(rows).tolist() == [True, True, False, True]


def test_crowding_is_the_gap_between_neighbours_and_a_constant_objective_adds_none():
    distances = nsga2.crowding_distances(np.array([[*row, 7] for row in FRONT], float))
    assert distances * 1.5 == pytest.approx([np.inf, 0.2, 0.5, 0.8, np.inf])


def test_better_fronts_come_first_and_the_last_one_loses_its_most_crowded():
    assert sorted(kept([*FRONT, [-1, -1], [11, 11]], 4)) == [0, 3, 4, 5]


def test_infeasible_rows_only_fill_up_and_the_least_violation_comes_first():
    assert kept([[0, 0], [0, 0], [5, 5], [0, 0]], 3, [0.3, 0.1, 0, 0.2]) == [2, 1, 3]
