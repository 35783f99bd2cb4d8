"""The sentences that tell a waiting ticket what blocks it and what would mend it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tossup.core.arrays import Array
from tossup.core.errors import suggest
from tossup.core.playlist import MEASURES, Playlist
from tossup.core.text import count_of, listed, short
from tossup.core.tickets import Ticket
from tossup.matching.engine.descriptions import members
from tossup.matching.engine.problem.problem import Problem
from tossup.matching.engine.problem.records import ATTRIBUTE, AVOIDED, NO_HOST, NO_REGION, ROLES

_CLOSER_SKILL = "players closer in skill"
_CLOSER_PINGS = "more players near the same region or host"
_MENDS = {
    "team_gap": "players who would even out the teams",
    "personal_gap": _CLOSER_SKILL,
    "party_gap": "an opposing party of like size",
    "skill_sd": _CLOSER_SKILL,
    "skill_range": _CLOSER_SKILL,
    "ping": _CLOSER_PINGS,
    "ping_excess": _CLOSER_PINGS,
    "ping_range": "players with more alike pings",
    "host_latency": "a better-connected player who can host",
    "empty_slots": "more players",
    "newcomer_mix": "enough new players, or enough veterans, for a match of their own",
    "avoided": "other teammates",
}


class Reason(NamedTuple):
    blocker: str
    reason: str
    matches_in_s: float | None = None
    never: bool = False


def no_playlist(ticket: Ticket, playlists: Sequence[Playlist]) -> Reason:
    if not ticket.playlists:
        return _never("playlist", "its players have no playlist in common")
    hint = suggest(ticket.playlists[0], [playlist.name for playlist in playlists])
    return _never(
        "playlist", f"there is no playlist {listed(map(repr, ticket.playlists), 'or')}; {hint}"
    )


def refused(problem: Problem, ticket: int) -> Reason:
    grounds = {
        playlist.name: next(ground for ground in refusals if ground.refused[ticket])
        for playlist, refusals, wanted in zip(
            problem.playlists, problem.refusals, problem.wanted, strict=True
        )
        if wanted[ticket]
    }
    first, *others = grounds.values()
    each = ". ".join(f"In {name}, {ground.reason_for(ticket)}" for name, ground in grounds.items())
    return _never(first.blocker, "i" + each[1:] if others else first.reason_for(ticket))


def matches_later(
    problem: Problem, lobby: np.void, report: np.void, ticket: int, seconds: int
) -> Reason:
    """`lobby` and `report` are as they will be one second before the match can be made."""
    blocker, value = int(report["blocker"]), short(abs(report["blocker_value"]))
    if seconds == 0:
        return Reason(
            "effort", "a match is possible now, but this pass missed it; raise the effort", 0.0
        )
    if lobby["strain"] == 0:
        key, when = "cost", "waiting costs more than the best match on offer"
    elif blocker == AVOIDED:
        key, when = "avoided", "an avoid list has faded"
    elif blocker >= ATTRIBUTE:
        name, _ = _attribute(problem, lobby, blocker)
        key, when = "attribute", f"the rule on {name} has loosened"
    else:
        key = MEASURES[blocker]
        when = f"the {_spoken(key)} limit{_whose(problem, report, ticket)} reaches {value}"
    return Reason(key, f"matches in {seconds} s, when {when}", float(seconds))


def near_miss(problem: Problem, lobby: np.void, report: np.void, ticket: int) -> Reason:
    """`lobby` is the nearest thing to a match, once every limit is at its widest."""
    blocker = int(report["blocker"])
    if lobby["strain"] == 0:
        return Reason(
            "cost",
            "the best match on offer costs more than waiting; needs more players to choose from",
        )
    if blocker == NO_HOST:
        return Reason("host", "needs a player who can host")
    if blocker == NO_REGION:
        return Reason("region", "needs more players who can reach the same region")
    if blocker == ROLES:
        return Reason("roles", _missing_roles(problem, lobby))
    if blocker >= ATTRIBUTE:
        name, rule = _attribute(problem, lobby, blocker)
        wanted = {"same": f"the same {name}", "shared": f"a value of {name} in common"}
        near = f"a {name} within {short(report['blocker_limit'])}"
        return Reason("attribute", f"needs more players with {wanted.get(rule, near)}")
    key = MEASURES[blocker]
    return Reason(
        key,
        f"the {_spoken(key)}{_whose(problem, report, ticket)} would be "
        f"{short(abs(report['blocker_value']))} with those waiting, and its limit never passes "
        f"{short(report['blocker_limit'] // 1e-6 * 1e-6)}; needs {_MENDS[key]}",
    )


def too_few(problem: Problem, left: Array) -> Iterator[tuple[int, Reason]]:
    """A reason for each ticket of `left`, under the playlist that is nearest to a match."""
    roster, eligible = problem.roster, problem.eligible
    fewest = problem.rules["fewest_players"]
    missing = fewest - (eligible & left) @ roster.sizes
    hosts = (eligible & left) @ roster.per_ticket(np.logical_or, roster.can_host)
    by_playlist = []
    for at, playlist in enumerate(problem.playlists):
        if missing[at] <= 0:
            text = (
                f"the parties waiting do not add up to the teams of {playlist.name}; "
                "needs smaller parties or solo players"
            )
            by_playlist.append(Reason("party_size", text))
            continue
        text = f"needs {count_of(missing[at], 'more player')} for a match of {fewest[at]}"
        if len(problem.playlists) > 1:
            text += f" in {playlist.name}"
        if playlist.hosting == "peer" and not hosts[at]:
            text += ", including one who can host"
        if (eligible[at] & ~left).any():
            text += "; the others waiting are nearer to a match with each other"
        by_playlist.append(Reason("players", text))
    nearest = np.where(eligible, missing[:, None], np.inf).argmin(axis=0)
    return ((ticket, by_playlist[nearest[ticket]]) for ticket in np.flatnonzero(left).tolist())


def _never(blocker: str, why: str) -> Reason:
    return Reason(blocker, f"can never match: {why}", never=True)


def _spoken(measure: str) -> str:
    return "skill deviation" if measure == "skill_sd" else measure.replace("_", " ")


def _whose(problem: Problem, report: np.void, ticket: int) -> str:
    """Names the other ticket, if the measure is one that each player meets differently."""
    personal = MEASURES[report["blocker"]] in (
        "personal_gap",
        "ping",
        "ping_excess",
        "newcomer_mix",
    )
    if not personal or report["blocker_ticket"] == ticket:
        return ""
    players = problem.roster.tickets[report["blocker_ticket"]].players
    return f" of {players[0].id}" + "'s party" * (len(players) > 1)


def _attribute(problem: Problem, lobby: np.void, blocker: int) -> tuple[str, str]:
    name, rule = list(problem.playlists[lobby["playlist"]].attributes.items())[blocker - ATTRIBUTE]
    return name, rule.rule


def _missing_roles(problem: Problem, lobby: np.void) -> str:
    roster, rules = problem.roster, problem.rules[lobby["playlist"]]
    names = list(problem.playlists[lobby["playlist"]].roles)
    accepted = problem.players["roles"][lobby["playlist"]]
    masks = np.concatenate([accepted[roster.first[t] :][: roster.sizes[t]] for t in members(lobby)])
    sets = np.arange(rules["role_sets"])
    teams, willing = rules["teams"], (masks[:, None] & sets != 0).sum(axis=0)
    # Players that a set of roles lacks: for its own least seats, or because the others are full.
    lacking = (
        np.maximum(
            teams * rules["role_least"][sets], len(masks) - teams * rules["role_most"][sets[::-1]]
        )
        - willing
    )
    worst = int(lacking.argmax())
    if lacking[worst] <= 0:
        return "the parties waiting cannot share out the roles; needs more players"
    roles = listed((name for at, name in enumerate(names) if worst >> at & 1), "or")
    return f"needs {count_of(lacking[worst], 'more player')} for the role of {roles}"
