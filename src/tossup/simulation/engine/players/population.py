"""The players of a scenario, and when they come. None of it depends on the playlist."""

import math
from dataclasses import dataclass

import numpy as np

from tossup.core.arrays import Array
from tossup.rating.engine.records import CENTRE, DAY
from tossup.simulation.engine.scenario import Scenario

LEAST_PING, PING_PER_KM = 18.0, 0.016

_FRIENDS_ALIKE = 0.6  # the share of the variance in skill that friends have in common
_STACK_LEAD, _OLD_HAND_LEAD = 2.2, 1.5  # in standard deviations above the mean
_STACK_STOPPING = 0.4  # times the usual chance, so their evenings are long
_HOSTS = 0.4
_RUSH_S = 3600.0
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
    quit_habit: Array  # times the usual chance
    stop_habit: Array

    def __len__(self) -> int:
        return len(self.ids)


@dataclass(frozen=True, eq=False)
class Visits:
    """In order of time."""

    circle: Array
    at: Array  # seconds from the start
    day: Array


def draw_population(scenario: Scenario, rng: np.random.Generator) -> Population:
    count, skills = scenario.players, scenario.skill
    circle = _draw_circles(scenario, rng)
    circles = int(circle[-1]) + 1
    stacked = circle < scenario.parties.stacks
    new_account = (rng.random(circles) < skills.newcomers)[circle] & ~stacked
    old_hand = new_account & (rng.random(count) < skills.old_hands)

    standing = math.sqrt(_FRIENDS_ALIKE) * rng.normal(size=circles)[circle]
    standing += math.sqrt(1 - _FRIENDS_ALIKE) * rng.normal(size=count)
    standing = np.where(stacked, _STACK_LEAD + 0.25 * standing, standing)
    standing = np.where(old_hand, _OLD_HAND_LEAD + 0.5 * np.abs(standing), standing)

    shares = np.array([region.share for region in scenario.regions])
    region = rng.choice(len(shares), circles, p=shares / shares.sum())[circle]
    return Population(
        ids=[f"p{number + 1:0{len(str(count))}}" for number in range(count)],
        circle=circle,
        skill=CENTRE + skills.spread * standing,
        new_account=new_account,
        beginner=new_account & ~old_hand,
        stacked=stacked,
        region=region,
        servers=[place.name for place in scenario.regions if place.server],
        pings=_draw_pings(scenario, region, rng),
        can_host=rng.random(count) < _HOSTS,
        quit_habit=rng.gamma(2, 1 / 2, count),
        stop_habit=np.where(stacked, _STACK_STOPPING, 0.6 + rng.gamma(4, 0.1, circles)[circle]),
    )


def draw_visits(scenario: Scenario, people: Population, rng: np.random.Generator) -> Visits:
    """A circle of friends comes once a day at most, and most often in its own evening."""
    arrivals, days = scenario.arrivals, math.ceil(scenario.days)
    _, first = np.unique(people.circle, return_index=True)
    # New accounts join over the whole run, unless all are new: then it is a launch.
    joins = np.where(people.new_account[first], rng.integers(days, size=len(first)), 0)
    joins *= scenario.skill.newcomers < 1
    chance = np.where(people.stacked[first], max(0.9, arrivals.daily_chance), arrivals.daily_chance)
    each_day = np.arange(days)[:, None]
    day, circle = np.nonzero((rng.random((days, len(first))) < chance) & (each_day >= joins))

    offsets = np.array([region.utc_offset for region in scenario.regions])[people.region[first]]
    angle = rng.vonmises(0, math.log(arrivals.peak_ratio) / 2, len(day))
    hour = arrivals.peak_hour + angle * 12 / math.pi - offsets[circle]
    usual = (day * DAY + hour * 3600) % (days * DAY)  # the last evening runs into the first night
    rushing = (day == 0) & (rng.random(len(day)) < arrivals.rush)
    at = np.where(rushing, rng.exponential(_RUSH_S, len(day)), usual)
    order = np.argsort(at)[: np.count_nonzero(at < scenario.days * DAY)]
    return Visits(circle[order], at[order], day[order])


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
