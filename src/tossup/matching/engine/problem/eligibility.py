"""Tickets that a playlist can never seat, whoever else queues and however long they wait."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tossup.core.arrays import Array
from tossup.core.curves import Points
from tossup.core.playlist import Playlist, team_sizes
from tossup.core.text import listed, short
from tossup.matching.engine.problem.columns import Roster
from tossup.matching.engine.problem.records import SLACK


class Refusal(NamedTuple):
    blocker: str
    refused: Array  # [ticket]
    reason: str  # with {} for the ticket's figure
    figures: Array | None = None

    def reason_for(self, ticket: int) -> str:
        if self.figures is None:
            return self.reason
        return self.reason.replace("{}", short(self.figures[ticket]), 1)


def refusals(
    roster: Roster, playlist: Playlist, rules: Array, players: Array, traits: Array, values: Array
) -> list[Refusal]:
    """Each ground on which some ticket is refused. The arrays are the playlist's part of a Pool."""
    grounds = [
        *_by_party_size(roster, playlist),
        *_by_connection(roster, playlist),
        *_by_skill_spread(roster, playlist),
        *_by_roles(roster, playlist, rules, players["roles"]),
        *_by_attributes(playlist, traits, values),
    ]
    return [ground for ground in grounds if ground.refused.any()]


def widest(points: Points | None) -> float:
    return max(limit for _, limit in points) if points else np.inf


def _cap(playlist: Playlist, measure: str) -> float:
    return widest(playlist.limits[measure].max) if measure in playlist.limits else np.inf


def _by_party_size(roster: Roster, playlist: Playlist) -> Iterator[Refusal]:
    sizes, parties = roster.sizes, playlist.parties
    seats = max(most for _, most in team_sizes(playlist))
    unit = "a match" if playlist.teams == "ffa" else "any team"
    reason = f"a party of {{}} is too big for {unit}; split it into parties of {seats} or fewer"
    yield Refusal("party_size", sizes > seats, reason, sizes)
    reason = f"a party of {{}} is too big; the playlist takes parties of {parties.max_size} at most"
    yield Refusal("party_size", sizes > parties.max_size, reason, sizes)
    best = roster.per_ticket(np.maximum, roster.skill)
    for skill, most in reversed(parties.max_size_by_skill or ()):
        reason = (
            f"a party of {{}} is too big; players of skill {short(skill)} or more queue in "
            f"parties of {short(most)} at most"
        )
        yield Refusal("party_size", (best >= skill) & (sizes > most), reason, sizes)


def _by_connection(roster: Roster, playlist: Playlist) -> Iterator[Refusal]:
    cap = _cap(playlist, "ping")
    if playlist.hosting == "peer":
        latency = roster.per_ticket(np.maximum, np.where(roster.can_host, 0, roster.latency))
        reason = f"a latency of {{}} ms is over the ping limit, which never passes {short(cap)}"
        yield Refusal("ping", latency > cap + SLACK, reason, latency)
        return
    pings = np.nan_to_num(roster.pings, posinf=np.inf)
    best = roster.per_ticket(np.maximum, pings).min(axis=1)
    yield Refusal("region", np.isinf(best), "no region can be reached by everyone on the ticket")
    reason = f"the ping is {{}} ms at best, and the ping limit never passes {short(cap)}"
    yield Refusal("ping", best > cap + SLACK, reason, best)
    if (cap := _cap(playlist, "ping_excess")) < np.inf:
        excess = pings - np.nan_to_num(pings.min(axis=1, keepdims=True), posinf=0)
        best = roster.per_ticket(np.maximum, excess).min(axis=1)
        reason = (
            "the party is so far apart that its ping excess is {} ms at best, and that limit "
            f"never passes {short(cap)}"
        )
        yield Refusal("ping_excess", best > cap + SLACK, reason, best)


def _by_skill_spread(roster: Roster, playlist: Playlist) -> Iterator[Refusal]:
    skill = roster.skill
    spread = roster.per_ticket(np.maximum, skill) - roster.per_ticket(np.minimum, skill)
    caps = {"skill_range": _cap(playlist, "skill_range")}
    if limit := playlist.limits.get("personal_gap"):
        caps["personal_gap"] = widest(limit.behind or limit.max) + widest(limit.ahead or limit.max)
    for measure, cap in caps.items():
        reason = (
            f"the party's skills are {{}} apart, and the {measure.replace('_', ' ')} limit allows "
            f"{short(cap)} at most; split the party"
        )
        yield Refusal(measure, spread > cap + 2 * SLACK, reason, spread)


def _by_roles(roster: Roster, playlist: Playlist, rules: Array, masks: Array) -> Iterator[Refusal]:
    if not playlist.roles:
        return
    reason = f"a player accepts none of the roles; choose {listed(playlist.roles, 'or')}"
    yield Refusal("roles", roster.per_ticket(np.logical_or, masks == 0), reason)
    spare = rules["most"].max() - roster.sizes
    clash = np.zeros(len(spare), bool)
    for role_set in range(rules["role_sets"]):  # the conditions of role_shortfall
        confined = roster.per_ticket(np.add, (masks & ~role_set == 0).astype(int))
        willing = roster.per_ticket(np.add, (masks & role_set != 0).astype(int))
        clash |= confined > rules["role_most"][role_set]
        clash |= willing + spare < rules["role_least"][role_set]
    yield Refusal("roles", clash, "the party's roles do not fit one team; someone must switch")


def _by_attributes(playlist: Playlist, traits: Array, values: Array) -> Iterator[Refusal]:
    for at, (name, rule) in enumerate(playlist.attributes.items()):
        if rule.until_s is None:
            if rule.rule == "shared":
                differ = np.count_nonzero(values[:, at], axis=1) == 0
            else:
                distance = widest(rule.distance or ((0, 0),))
                differ = traits["highest"][:, at] - traits["lowest"][:, at] > distance + SLACK
            yield Refusal("attribute", differ, f"the party's own players disagree on {name}")
