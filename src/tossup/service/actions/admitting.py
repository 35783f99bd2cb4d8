"""Checks a ticket against the playlists, and gives it the stored skills that it lacks."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from tossup.matching.roster import Roster
from tossup.matching.traits import pack_attribute
from tossup.model.errors import InputError, suggest
from tossup.model.playlist import Playlist, playlists_named, team_sizes
from tossup.model.tickets import Player, Ticket
from tossup.service.actions.playlists import Rules
from tossup.service.actions.rating import look_up_skills
from tossup.service.actions.stamps import new_id
from tossup.service.actions.tickets import StoredTicket
from tossup.service.bodies.tickets import NewTicket
from tossup.service.errors import RefusalError
from tossup.service.store.transaction import Transaction


def admit(
    tx: Transaction, bodies: Sequence[NewTicket], rules: Rules, max_party: int
) -> list[StoredTicket | RefusalError]:
    """This only reads, so that it holds up no writer."""
    outcomes: list[StoredTicket | RefusalError] = []
    choices: dict[tuple[object, int], list[Playlist]] = {}
    unrated: defaultdict[str | None, list[StoredTicket]] = defaultdict(list)
    for body in bodies:
        wishes = (body.playlist,) if isinstance(body.playlist, str) else tuple(body.playlist or ())
        request = _as_request(body)
        try:
            if (kind := (wishes, len(body.players))) not in choices:
                choices[kind] = _playlists_for(wishes, len(body.players), rules, max_party)
            _check_attributes(request, playlists := choices[kind])
        except InputError as error:
            outcomes.append(RefusalError("invalid", str(error)))
            continue
        names = [playlist.name for playlist in playlists]
        id_ = body.id or new_id("t", tx.now)
        outcomes.append(ticket := StoredTicket(id_, "searching", request, names, None, 0))
        if any(player.skill is None for player in body.players):
            modes = {playlist.mode or playlist.name for playlist in playlists}
            unrated[modes.pop() if len(modes) == 1 else None].append(ticket)
    for mode, waiting in unrated.items():
        skills = look_up_skills(tx, [p for ticket in waiting for p in ticket.player_ids], mode)
        for ticket in waiting:
            ticket.ratings = [skills[player] for player in ticket.player_ids]
    return outcomes


def _as_request(body: NewTicket) -> dict[str, Any]:
    request = body.model_dump(exclude_defaults=True)
    request.pop("id", None)
    for player in request["players"]:
        pings = player.pop("pings", {})
        if reached := {region: ping for region, ping in pings.items() if ping is not None}:
            player["pings"] = reached
    return request


def _playlists_for(
    wishes: Sequence[str], size: int, rules: Rules, max_party: int
) -> list[Playlist]:
    served = list(rules.playlists.values())
    places = set() if wishes else set(range(len(served)))
    for wish in wishes:
        if not (found := playlists_named(wish, served)):
            raise InputError(f"there is no playlist {wish!r}; {suggest(wish, rules.playlists)}")
        places.update(found)
    largest = {at: min(max_party, _largest_party(served[at])) for at in sorted(places)}
    if size > max(largest.values()):
        names = " or ".join(served[at].name for at in largest)
        raise InputError(
            f"a party of {size} is too large; {names} takes {max(largest.values())} at most"
        )
    return [served[at] for at, most in largest.items() if size <= most]


def _largest_party(playlist: Playlist) -> int:
    return min(playlist.parties.max_size, max(most for _, most in team_sizes(playlist)))


def _check_attributes(request: dict[str, Any], playlists: Sequence[Playlist]) -> None:
    """A word where a rule wants a number would fail every pass that it was in."""
    for playlist in playlists:
        for name, rule in playlist.attributes.items():
            if rule.rule == "within":
                players = [Player(**{"skill": 0} | player) for player in request["players"]]
                pack_attribute(Roster([Ticket(players)]), name, rule)
