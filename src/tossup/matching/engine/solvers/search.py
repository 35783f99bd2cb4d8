"""The search for pools that are too large to solve exactly: simulated annealing, in rounds.

1. Cut lanes of similar tickets into lobbies, and improve them greedily for a moment.
2. Take the temperature from what those lobbies cost, place by place. That makes the search blind
   to the playlist's scale, and hotter where tickets are rare.
3. In each round, gather the waiting into lobbies and try moves, most of them where lobbies are
   dear. Early rounds play team gaps down and let lobbies break limits; late ones do neither.
"""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from tossup.core.arrays import Array
from tossup.jit.kernels import entry_kernel
from tossup.jit.random import below, tolerated_loss, uniform
from tossup.matching.engine.problem.records import NOBODY, Pool, new_sheet
from tossup.matching.engine.solvers.construction import gather_lane, review_lobbies
from tossup.matching.engine.solvers.exchange import try_exchange
from tossup.matching.engine.solvers.neighbourhoods import BY_SIZE, LIKELY, SETTLED, LaneMaker, Lanes
from tossup.matching.engine.solvers.ruin_recreate import random_playlist, try_rebuild
from tossup.matching.engine.solvers.schedule import Round, plan_rounds
from tossup.matching.engine.solvers.state import Board, new_board

ATTENTION_POWER = 0.8  # work goes to a ticket as this power of its trouble
REGION_NOISE = 0.16  # of a typical lobby's cost: how much dearer a region may be and still be tried
HEAT_NEIGHBOURS = 11
EARLY_WAIT_COST = 8  # times the dearest lobby's cost

Stop: TypeAlias = Callable[[], bool] | None


def anneal(pool: Pool, seed: int, effort: float, stop: Stop = None) -> Array:
    """The lobbies of the cheapest outcome found."""
    search = _Search(pool, seed)
    first, *rounds = search.plan(effort)
    search.start(first)
    # Where waiting is unaffordable, no lobby could ever give way to a better one. So until the
    # late rounds it is merely dear.
    wait_cost = pool.entries["wait_cost"].copy()
    unpriced = (pool.entries["eligible"] & ~pool.rules["prices_waiting"][:, None]).any(axis=0)
    dear = (
        EARLY_WAIT_COST * search.in_use()["cost"].max(initial=0) / pool.rules["most_players"].min()
    )
    early_cost = np.where(
        unpriced & (dear > 0), np.minimum(wait_cost, dear * pool.entries["size"]), wait_cost
    )

    best, lowest = search.in_use()[:0], math.inf
    for settings in rounds:
        if stop and settings is not rounds[-1] and stop():
            continue  # the last round still runs, as it dissolves the lobbies that cannot play
        pool.entries["wait_cost"] = wait_cost if settings.late else early_cost
        search.run(settings)
        if settings.late:
            cost = search.board.lobbies["cost"] @ (search.board.lobbies["count"] > 0)
            cost += wait_cost[0] @ (search.board.lobby_of == NOBODY)
            if cost <= lowest:
                best, lowest = search.in_use(), cost
    return best


def anneal_near_misses(pool: Pool, seed: int, effort: float) -> Array:
    """As many lobbies as have the right shape, straining as little as can be found."""
    search = _Search(pool, seed)
    first, *rounds = search.plan(effort)
    search.start(first)
    for settings in rounds:
        search.run(settings._replace(hope=first.hope, patience=1.0))
    return search.in_use()


class _Search:
    def __init__(self, pool: Pool, seed: int) -> None:
        rng = np.random.default_rng(seed)
        self.pool, self.board = pool, new_board(pool)
        self._sheet = new_sheet(int(rng.integers(1 << 62)))
        self._lane_maker = LaneMaker(pool, rng)
        eligible = pool.entries["eligible"]
        self._first_choice = eligible.argmax(axis=0)
        # What each ticket's pings cost at best, which no search can save.
        cheapest = np.where(eligible, pool.reach.min(axis=2), np.inf).min(axis=0)
        self._floor = np.minimum(cheapest, pool.entries["wait_cost"][0])
        self._trouble = self._heat = np.zeros(len(self._floor))
        self._typical = 0.0
        self._lanes = self._lane_maker.draw(self.board, self._trouble, 0.0)

    def plan(self, effort: float) -> list[Round]:
        sizes = self.pool.entries["size"][0]
        return plan_rounds(len(sizes), sizes.sum(), self.pool.rules["most_players"].max(), effort)

    def in_use(self) -> Array:
        lobbies: Array = self.board.lobbies[self.board.lobbies["count"] > 0]
        return lobbies

    def start(self, settings: Round) -> None:
        """Run the first round, and take the temperature from its lobbies."""
        self.run(settings)
        seated = self.board.lobby_of != NOBODY
        self._typical = typical = float(self._trouble[seated].mean()) if seated.any() else 0.0
        order = self._in_lane_order(BY_SIZE)
        window = np.ones(min(len(order), HEAT_NEIGHBOURS))
        trouble = np.where(seated, self._trouble, typical)[order]
        nearby = np.convolve(trouble, window / len(window), "same")
        self._heat = np.zeros(len(seated))
        self._heat[order] = np.sqrt(typical * (nearby + 0.05 * typical))

    def run(self, settings: Round) -> None:
        for name in ("hope", "softness", "patience", "rebuild_share"):
            self._sheet[name] = getattr(settings, name)
        # Neighbours are visited together, so that they are still in the processor's cache.
        order = self._in_lane_order(SETTLED)
        sweeps = int(min(4, 1 + settings.work / len(order) / 100))
        work = (self._trouble + (0.1 * self._typical or 1.0)) ** ATTENTION_POWER
        work *= settings.work / sweeps / work.sum()
        visits, temperature = np.tile(order, sweeps), settings.temperature * self._heat
        run_round(self.pool, self.board, self._sheet, self._lanes, visits, work, temperature)
        self._trouble = self._measure_trouble()
        self._lanes = self._lane_maker.draw(self.board, self._trouble, REGION_NOISE * self._typical)

    def _measure_trouble(self) -> Array:
        """What each ticket's lobby costs above the unavoidable. Not playing is the most trouble."""
        lobby_of, lobbies = self.board.lobby_of, self.board.lobbies
        seated = lobby_of != NOBODY
        floors = np.bincount(lobby_of[seated], self._floor[seated], len(lobbies))
        excess = np.minimum(lobbies["cost"], lobbies["wait_cost"]) - floors
        trouble = np.where(seated, excess[lobby_of].clip(min=0), 0.0)
        playing = seated & (lobbies["strain"][lobby_of] == 0)
        return np.where(playing, trouble, trouble.max() or 1.0)

    def _in_lane_order(self, lane: int) -> Array:
        """Each ticket once, along a lane of the first playlist that it can play."""
        orders = enumerate(self._lanes.tickets[:, lane])
        return np.concatenate([order[self._first_choice[order] == at] for at, order in orders])


@entry_kernel
def run_round(
    pool: Pool,
    board: Board,
    sheets: Array,
    lanes: Lanes,
    visits: Array,
    work: Array,
    temperature: Array,
) -> None:
    """Gather lobbies from those who wait, spend `work[ticket]` on each visit, and review."""
    sheet = sheets[0]
    review_lobbies(pool, board, sheet, 1.0)
    first = below(sheet, len(pool.rules))
    for attempt in range(3 if sheet.hope > 0 else 2):
        # The last attempt makes lobbies that cannot play yet, for the moves to mend.
        sheet.lenient = attempt == 2
        for turn in range(len(pool.rules)):
            playlist = (first + turn) % len(pool.rules)
            lane = lanes.tickets[
                playlist, LIKELY if attempt else SETTLED, : lanes.lengths[playlist]
            ]
            gather_lane(pool, board, sheet, lane, playlist, attempt == 0)
    sheet.lenient = False

    due = float(sheet.work)
    for ticket in visits:
        due += work[ticket]
        while sheet.work < due:
            playlist = random_playlist(pool, sheet, ticket) if len(pool.rules) > 1 else 0
            kind = below(sheet, lanes.tickets.shape[1])
            lane = lanes.tickets[playlist, kind, : lanes.lengths[playlist]]
            here = lanes.places[playlist, kind, ticket]
            draw = 2 * uniform(sheet) - 1  # squared, so that near neighbours come up most
            reach = min(lanes.reach[kind], len(lane))
            there = here + int(draw * abs(draw) * reach) + (1 if draw > 0 else -1)
            allowance = tolerated_loss(sheet, temperature[ticket])
            sheet.work += 1
            if abs(draw) < sheet.rebuild_share:
                try_rebuild(pool, board, sheet, lane, here, allowance)
            elif 0 <= there < len(lane):
                try_exchange(pool, board, sheet, lane, here, there, allowance)
    review_lobbies(pool, board, sheet, sheet.patience)
