"""The players' changing state, and what happens to them in the matches that they get."""

from collections.abc import Mapping, Sequence

import numpy as np

from tossup.core.arrays import Array
from tossup.core.playlist import Playlist
from tossup.core.results import seconds
from tossup.core.tickets import Player
from tossup.matching.engine.problem.rules import cost_on
from tossup.simulation.engine.players import random_streams as dice
from tossup.simulation.engine.players.deathmatch import EMPTY_SEAT, play
from tossup.simulation.engine.players.population import draw_population, draw_visits
from tossup.simulation.engine.players.raters import Raters
from tossup.simulation.engine.queue import Formed, seating_of
from tossup.simulation.engine.scenario import Reaction, Scenario
from tossup.study.engine.data.lineups import Lineups

# These have nothing to do with the matchmaker, yet go with wide gaps and long waits. They are here
# so that a study has something to be fooled by.
_NIGHT_HOUR, _NIGHT_SWING = 3.0, 0.35
_BEGINNER_RESTLESSNESS = 0.4
_VETERAN_GAMES = 200
_LEARNING_MATCHES = 15.0
_WARM_UP_TEAM = 4
_GAPS = ("team_gap", "personal_gap")


class World:
    def __init__(self, scenario: Scenario, seed: int) -> None:
        who, when, chance, self._luck = np.random.default_rng(seed).spawn(4)
        self.scenario, self.start = scenario, seconds(scenario.start)
        self.people = people = draw_population(scenario, who)
        self.visits = draw_visits(scenario, people, when)
        self.dice = dice.Dice(chance)
        self.gone = np.zeros(len(people), bool)
        self._games = np.where(people.new_account, 0, _VETERAN_GAMES)
        self._streak = np.zeros(len(people))
        self._skill = people.skill - scenario.skill.newcomer_gap * people.beginner
        self._offsets = np.array([region.utc_offset for region in scenario.regions])
        self._raters = Raters([scenario.rating.system, *scenario.rating.alongside], people.ids)
        self._ratings = self._raters.skills | {"true": self._skill}
        self._pings = [dict(zip(people.servers, row, strict=True)) for row in people.pings.tolist()]
        self._warm_up()

    def player(self, number: int) -> Player:
        """As the matchmaker sees them now."""
        pings = self._pings[number]
        return Player(
            self.people.ids[number],
            round(self._ratings[self.scenario.rating.system].item(number), 1),
            pings=pings,
            latency=min(pings.values()),
            can_host=self.people.can_host.item(number),
            games_played=self._games.item(number),
        )

    def play(self, matches: Sequence[Formed], playlist: Playlist) -> dict[str, Array]:
        """Play, rate and react. Gives the history's columns, and some that only a simulator has."""
        seats, scenario, people = seating_of(matches), self.scenario, self.people
        lineups, who, occasion = seats.lineups, seats.player, seats.occasion
        at = np.array([formed.at for formed in matches])
        on_team = np.where(lineups.match_to_rows(lineups.free_for_all), 1, seats.party_size)
        strength = self._skill[who] + scenario.parties.bonus * (on_team - 1)
        offsets = _team_offsets(lineups, playlist)
        felt = {
            "team_gap": lineups.team_gaps(strength + lineups.to_rows(offsets)),
            "personal_gap": lineups.personal_gaps(self._skill[who]),
            "party_gap": lineups.party_gaps(on_team),
            "ping": seats.ping,
            "wait": seats.waited_s,
            "losing_streak": self._streak[who],
        }
        hour = lineups.match_to_rows(at) / 3600 + self._offsets[people.region[who]]
        greenness = self._greenness(who)

        chance = usual_chance(scenario.quit, people.quit_habit[who], hour, greenness)
        to_quit, to_stop = (added_chance(one, felt) for one in (scenario.quit, scenario.stop))
        chance += to_quit
        quits = self.dice.uniform(dice.QUIT, who, occasion) < chance
        share = np.where(quits, self._luck.uniform(0.15, 0.85, len(who)), 1.0)
        result = play(lineups, strength, share, offsets, scenario.match_s, self._luck)

        # Friends share one throw, so they tend to leave together.
        throw = self.dice.uniform(dice.STOP, people.circle[who], occasion)
        usual = usual_chance(scenario.stop, people.stop_habit[who], hour, greenness)
        stops = throw < usual + to_stop
        for_good = self.dice.uniform(dice.FOR_GOOD, who, occasion) < scenario.stop.for_good
        self.gone[who] |= stops & (throw >= usual) & for_good

        duration = lineups.match_to_rows(result.duration_s)
        rows = {
            "match": lineups.match_to_rows(np.array([formed.number for formed in matches])),
            "started_at": lineups.match_to_rows(at),
            "team": lineups.to_rows(_team_numbers(lineups)),
            "player": who,
            "ticket": seats.ticket,
            "party_size": seats.party_size,
            "skill": seats.skill,
            **{f"rating_{name}": self._ratings[name][who] for name in scenario.rating.alongside},
            "games_played": self._games[who],
            "ping": seats.ping,
            "waited_s": seats.waited_s,
            "duration_s": duration,
            "played_s": np.round(share * duration),
            "rank": lineups.to_rows(result.rank),
            "team_score": lineups.to_rows(result.score),
            "kills": result.kills,
            "deaths": result.deaths,
            "quit": quits,
            "stop": stops,
            "team_gap": lineups.team_gaps(seats.skill),
            "personal_gap": lineups.personal_gaps(seats.skill),
            "true_team_gap": felt["team_gap"],
            "gap_quit": added_chance(scenario.quit, {gap: felt[gap] for gap in _GAPS}),
            "harm": to_quit + to_stop,
        }
        self._raters.learn(lineups, who, on_team, share, result, self.start + at)
        self._streak[who] = (self._streak[who] + 1) * (lineups.wins(result.rank) < 0.5)
        self._games[who] += 1
        self._skill[who] = people.skill[who] - scenario.skill.newcomer_gap * self._greenness(who)
        return rows

    def _greenness(self, who: Array) -> Array:
        green: Array = self.people.beginner[who] * np.exp(-self._games[who] / _LEARNING_MATCHES)
        return green

    def _warm_up(self) -> None:
        """Veterans bring ratings that they earned in matches against anyone."""
        veterans = np.flatnonzero(~self.people.new_account)
        size = min(_WARM_UP_TEAM, len(veterans) // 2)
        if not size:
            return
        matches, rounds = len(veterans) // (2 * size), self.scenario.rating.past_matches
        lineups = Lineups(np.full(matches, 2), np.full(2 * matches, size))
        for number in range(rounds):
            who = self._luck.permutation(veterans)[: 2 * size * matches]
            whole = np.ones(len(who))
            result = play(lineups, self._skill[who], whole, 0.0, self.scenario.match_s, self._luck)
            at = np.full(matches, self.start - 3600 * (rounds - number))
            self._raters.learn(lineups, who, whole, whole, result, at)


def _team_numbers(lineups: Lineups) -> Array:
    numbers: Array = np.arange(len(lineups.team_sizes)) - lineups.to_teams(lineups.first_teams)
    return numbers


def _team_offsets(lineups: Lineups, playlist: Playlist) -> Array:
    """The playlist is taken at its word on what a side and a seat are worth, where it says."""
    most = lineups.to_teams(lineups.over_match(np.maximum, lineups.team_sizes))
    missing: Array = most - lineups.team_sizes
    if isinstance(playlist.teams, tuple):
        sides = np.array([team.offset for team in playlist.teams])[_team_numbers(lineups)]
        by_design = len({team.size or playlist.team_size for team in playlist.teams}) > 1
    else:
        sides, by_design = np.zeros(len(most)), False
    seat = playlist.seat_value or (0.0 if by_design else EMPTY_SEAT / most)
    offsets: Array = sides - missing * seat
    return offsets


def usual_chance(reaction: Reaction, habit: Array, local_hour: Array, greenness: Array) -> Array:
    """After an even match. `greenness` runs from 1 for a beginner to 0 for a veteran."""
    night = 1 + _NIGHT_SWING * np.cos((local_hour - _NIGHT_HOUR) * np.pi / 12)
    chance: Array = reaction.base * habit * night * (1 + _BEGINNER_RESTLESSNESS * greenness)
    return chance


def added_chance(reaction: Reaction, felt: Mapping[str, Array]) -> Array:
    """What the scenario's curves add. Unlike a playlist's costs, all of them keep the sign."""
    added = np.zeros(len(next(iter(felt.values()))))
    for factor, points in reaction.curves().items():
        if factor not in felt:
            continue
        signed = ((min(points[0][0], 0) - 1, points[0][1]), *points)
        added += np.nan_to_num(cost_on(signed, felt[factor]))
    return added
