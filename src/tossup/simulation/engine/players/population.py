"""The players of a scenario, and when they come. None of it depends on the playlist."""

import math
from dataclasses import dataclass

import numpy as np

from tossup.core.arrays import Array
from tossup.rating.engine.records import CENTRE, DAY
from tossup.simulation.engine.scenario import Scenario

LEAST_PING, PING_PER_KM = 18.0, 0.016  # the median last mile in ms, and light in fibre with detours

_FRIEND_CORRELATION = 0.6  # the share of the variance in skill that friends have in common
_STACK_LEAD, _SMURF_LEAD = 2.2, 1.5  # of stacks and smurfs, in standard deviations of skill
_STACK_STOPPING = 0.4  # times the usual probability, so their sessions are long
_HOST_SHARE = 0.4  # assumed: the share of players whose connection can host
_RUSH_S = 3600.0  # assumed: the mean arrival time of those who rush in at a launch
_EARTH_KM = 6371.0


@dataclass(frozen=True, eq=False)
class Population:
    """Friends have consecutive numbers."""

    ids: list[str]
    circle: Array  # the group of friends
    skill: Array  # hidden, and what a newcomer will reach with practice
    new_account: Array
    beginner: Array
    stacked: Array
    region: Array
    servers: list[str]
    pings: Array  # [player, server]
    can_host: Array
    quit_factor: Array  # times the base rate
    stop_factor: Array

    def __len__(self) -> int:
        return len(self.ids)


@dataclass(frozen=True, eq=False)
class Sessions:
    """The start of each session, in order of time."""

    circle: Array
    at: Array  # seconds from the start
    day: Array


def draw_population(scenario: Scenario, rng: np.random.Generator) -> Population:
    count, skills = scenario.players, scenario.skill
    circle = _draw_circles(scenario, rng)
    circles = int(circle[-1]) + 1
    stacked = circle < scenario.parties.stacks
    new_account = (rng.random(circles) < skills.newcomers)[circle] & ~stacked
    smurf = new_account & (rng.random(count) < skills.old_hands)

    z_score = math.sqrt(_FRIEND_CORRELATION) * rng.normal(size=circles)[circle]
    z_score += math.sqrt(1 - _FRIEND_CORRELATION) * rng.normal(size=count)
    z_score = np.where(stacked, _STACK_LEAD + 0.25 * z_score, z_score)
    z_score = np.where(smurf, _SMURF_LEAD + 0.5 * np.abs(z_score), z_score)

    shares = np.array([region.share for region in scenario.regions])
    region = rng.choice(len(shares), circles, p=shares / shares.sum())[circle]
    return Population(
        ids=[f"p{number + 1:0{len(str(count))}}" for number in range(count)],
        circle=circle,
        skill=CENTRE + skills.spread * z_score,
        new_account=new_account,
        beginner=new_account & ~smurf,
        stacked=stacked,
        region=region,
        servers=[place.name for place in scenario.regions if place.server],
        pings=_draw_pings(scenario, region, rng),
        can_host=rng.random(count) < _HOST_SHARE,
        quit_factor=rng.gamma(2, 1 / 2, count),
        stop_factor=np.where(stacked, _STACK_STOPPING, 0.6 + rng.gamma(4, 0.1, circles)[circle]),
    )


def draw_sessions(scenario: Scenario, people: Population, rng: np.random.Generator) -> Sessions:
    """A group of friends has one session a day at most, at a von Mises time of its evening."""
    arrivals, days = scenario.arrivals, math.ceil(scenario.days)
    _, first = np.unique(people.circle, return_index=True)
    # New accounts join over the whole run, unless all are new: then it is a launch.
    joins = np.where(people.new_account[first], rng.integers(days, size=len(first)), 0)
    joins *= scenario.skill.newcomers < 1
    daily = np.where(people.stacked[first], max(0.9, arrivals.daily_chance), arrivals.daily_chance)
    each_day = np.arange(days)[:, None]
    day, circle = np.nonzero((rng.random((days, len(first))) < daily) & (each_day >= joins))

    offsets = np.array([region.utc_offset for region in scenario.regions])[people.region[first]]
    angle = rng.vonmises(0, math.log(arrivals.peak_ratio) / 2, len(day))
    hour = arrivals.peak_hour + angle * 12 / math.pi - offsets[circle]
    usual = (day * DAY + hour * 3600) % (days * DAY)  # the last evening runs into the first night
    rushing = (day == 0) & (rng.random(len(day)) < arrivals.rush)
    at = np.where(rushing, rng.exponential(_RUSH_S, len(day)), usual)
    order = np.argsort(at)[: np.count_nonzero(at < scenario.days * DAY)]
    return Sessions(circle[order], at[order], day[order])


def _draw_circles(scenario: Scenario, rng: np.random.Generator) -> Array:
    parties = scenario.parties
    sizes = np.arange(1, len(parties.sizes) + 1)
    weights = np.array(parties.sizes) / sizes  # the scenario gives shares of players
    drawn = rng.choice(sizes, scenario.players, p=weights / weights.sum())
    drawn[: parties.stacks] = parties.stack_size
    return np.repeat(np.arange(len(drawn)), drawn)[: scenario.players]


def _draw_pings(scenario: Scenario, region: Array, rng: np.random.Generator) -> Array:
    latitude, longitude = np.radians([(r.latitude, r.longitude) for r in scenario.regions]).T
    across = np.cos(latitude)
    centres = np.stack([across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)]).T
    scatter = np.array([place.radius_km for place in scenario.regions]) / _EARTH_KM / math.sqrt(2)
    homes = centres[region] + scatter[region, None] * rng.normal(size=(len(region), 3))
    homes /= np.linalg.norm(homes, axis=1, keepdims=True)
    servers = centres[[place.server for place in scenario.regions]]
    km = _EARTH_KM * np.arccos(np.clip(homes @ servers.T, -1, 1))
    last_mile = LEAST_PING * rng.lognormal(0, 0.5, (len(region), 1))
    names = [place.name for place in scenario.regions if place.server]
    given = np.array([[place.pings.get(n, np.nan) for n in names] for place in scenario.regions])
    beyond = np.where(np.isnan(given[region]), PING_PER_KM * km, given[region] - LEAST_PING)
    pings: Array = np.round(np.maximum(1, last_mile + beyond))
    return pings
