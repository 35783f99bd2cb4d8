"""How quickly ratings find simulated newcomers' true skills."""

import numpy as np

import tossup
from benchmarks.histories import SimulatedHistory


def errors_by_match(
    simulated: SimulatedHistory, history: tossup.History, ratings: tossup.Ratings
) -> np.ndarray:
    """The root mean square error of the newcomers' ratings, after 0, 1, 2 and more matches.

    Everyone plays once a round. A rating's zero is arbitrary, so the veterans' mean error goes.
    """
    newcomers = simulated.newcomers
    veterans = sorted(set(simulated.skills) - set(newcomers))
    joined = simulated.rows.filter(simulated.rows["player"].is_in(newcomers))["match_id"].min()
    per_round = len(simulated.skills) // 8
    start = joined - (joined - len(history)) % per_round
    ratings.replay(history[:start])
    errors = []
    for first in range(start, len(history), per_round):
        skills = {rating.player: rating.skill for rating in ratings.leaderboard()}
        beginner = ratings[""].skill
        zero = np.mean([skills[name] - simulated.skills[name] for name in veterans])
        misses = [skills.get(name, beginner) - zero - simulated.skills[name] for name in newcomers]
        errors.append(np.sqrt(np.mean(np.square(misses))))
        ratings.replay(history[first : first + per_round])
    return np.array(errors)


def matches_to_reach(errors: np.ndarray, target: float) -> int | None:
    return next((matches for matches, error in enumerate(errors) if error <= target), None)
