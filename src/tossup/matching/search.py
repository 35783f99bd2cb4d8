"""The search for pools that are too large to solve exactly: simulated annealing, in rounds.

1. Cut lanes of similar tickets into lobbies, and improve them greedily for a moment.
2. Take the temperature from what those lobbies cost, place by place. That makes the search blind
   to the playlist's scale, and hotter where tickets are rare.
3. In each round, gather the waiting into lobbies and try moves, most of them where lobbies are
   dear. Early rounds play team gaps down and let lobbies break limits; the last ones do neither.

The constants were tuned on generated pools of 200 to 10,000 players, not on the benchmark's own.
"""

import math

import numpy as np

from tossup.matching.annealing import run_round
from tossup.matching.board import new_board
from tossup.matching.lanes import BY_SIZE, SETTLED, LaneMaker, Lanes
from tossup.matching.layout import NOBODY, Pool, new_sheet
from tossup.model.kernels import Array

K = dict(te=.55,wp=.7,re=.25,W=1.,T0=.14,T1=.007,hope=.8,hend=.4,hlow=.1,pat=.92,soft=8.,send=.87,noise=.2,reb=.0005,rebv=.005,R=20,knob=.86,sweeps=4,q=.03)


def anneal(pool: Pool, seed: int, effort: float, *, keep_strained: bool = False) -> Array:
    """The lobbies of a cheap outcome. `keep_strained` returns the nearest misses too."""
    search = _Search(pool, seed)
    tickets = int(search.playable.sum())
    players = int(pool.entries["size"][0, search.playable].sum())
    work = K['W'] * effort * max(math.exp(np.interp(math.log(players), *np.log([[10,200,1000,10000,100000],[2e5,2.4e6,6.5e6,17e6,20e6]]))), 150 * players)
    rounds = round(np.clip(K['R'] * (work / tickets / 10_000) ** K['re'], 4, 60))
    hottest = K['T0'] * min(1.3, (work / tickets / 15_000) ** K['te'])

    search.run(K['q'] * work, 0.0, hope=K['hope'], softness=K['soft'], patience=1.0)
    search.take_temperature()
    for progress in np.linspace(0, 1, rounds + 1)[:-1]:
        temperature = hottest * (min(K['T1'], hottest / 4) / hottest) ** progress
        hope = np.interp(progress, [K['hend'], K['hend'] + 0.2], [K['hope'], K['hlow']])
        softness = K['soft'] * max(0.0, 1 - progress / K['send'])
        search.run(work / rounds, temperature, hope=hope, softness=softness, patience=K['pat'])
    search.run(work / rounds / 2, 0.0, hope=K['hlow'], softness=0.0, patience=float(keep_strained))
    if not keep_strained:
        search.run(work / rounds / 2, 0.0, hope=0.0, softness=0.0, patience=0.0)
    lobbies = search.board.lobbies
    in_use: Array = lobbies[lobbies["count"] > 0]
    return in_use


class _Search:
    def __init__(self, pool: Pool, seed: int) -> None:
        rng = np.random.default_rng(seed)
        self.pool, self.board = pool, new_board(pool)
        self.playable = pool.entries["eligible"].any(axis=0)
        self._sheet = new_sheet(int(rng.integers(1 << 62)))
        shapes_vary = len(pool.rules) > 1 or pool.rules["sizes_vary"].any()
        self._sheet["rebuild_share"] = K['rebv'] if shapes_vary else K['reb']
        self._sheet["knob"] = K['knob']
        self._lane_maker = LaneMaker(pool, rng)
        # What each ticket's pings cost at best, which no search can save.
        cheapest = np.where(pool.entries["eligible"], pool.reach.min(axis=2), np.inf).min(axis=0)
        self._floor = np.minimum(cheapest, pool.entries["wait_cost"][0])
        self._trouble = self._heat = np.zeros(len(self.playable))
        self._typical = 0.0
        self._lanes = self._draw_lanes()

    def run(
        self, work: float, temperature: float, *, hope: float, softness: float, patience: float
    ) -> None:
        sheet = self._sheet
        sheet["hope"], sheet["softness"], sheet["patience"] = hope, softness, patience
        # Neighbours are visited together, so that they are still in the processor's cache.
        order = self._in_lane_order(SETTLED)
        sweeps = int(np.clip(work / len(order) / 100, 1, K['sweeps']))
        attention = (self._trouble + 0.1 * self._typical)**K['wp'] if self._typical else np.ones(len(self.playable))
        attention *= work / sweeps / attention[order].sum()
        visits = np.tile(order, sweeps)
        run_round(self.pool, self.board, sheet, self._lanes, visits, attention, temperature * self._heat)
        self._trouble = self._measure_trouble()
        self._lanes = self._draw_lanes()

    def take_temperature(self) -> None:
        seated = self.board.lobby_of != NOBODY
        self._typical = typical = float(self._trouble[seated].mean()) if seated.any() else 0.0
        order = self._in_lane_order(BY_SIZE)
        window = np.ones(min(len(order), 11))
        nearby = np.convolve(np.where(seated, self._trouble, typical)[order], window / len(window), "same")
        self._heat = np.zeros(len(seated))
        self._heat[order] = np.sqrt(typical * (nearby + 0.05 * typical))

    def _measure_trouble(self) -> Array:
        """What each ticket's lobby costs above the unavoidable. Not playing is the most trouble."""
        lobby_of, lobbies = self.board.lobby_of, self.board.lobbies
        seated = lobby_of != NOBODY
        floors = np.bincount(lobby_of[seated], self._floor[seated], len(lobbies))
        excess = np.minimum(lobbies["cost"], lobbies["wait_cost"]) - floors
        trouble = np.where(seated, excess[lobby_of].clip(min=0), 0.0)
        playing = seated & (lobbies["strain"][lobby_of] == 0)
        return np.where(playing | ~self.playable, trouble, trouble.max())

    def _draw_lanes(self) -> Lanes:
        return self._lane_maker.draw(self.board, self._trouble, K['noise'] * self._typical)

    def _in_lane_order(self, lane: int) -> Array:
        """Each playable ticket once, along a lane of the first playlist that it can play."""
        lanes, first_choice = self._lanes, self.pool.entries["eligible"].argmax(axis=0)
        orders = (tickets[lane, :length] for tickets, length in zip(lanes.tickets, lanes.lengths, strict=True))
        return np.concatenate([order[first_choice[order] == at] for at, order in enumerate(orders)])
