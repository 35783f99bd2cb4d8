"""Checks a ticket against the playlists, and gives it the stored skills that it lacks."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from tossup.core.errors import InputError, suggest
from tossup.core.playlist import AttributeRule, Playlist, playlists_named, team_sizes
from tossup.core.tickets import Player, Ticket
from tossup.matching.engine.problem.attributes import pack_attribute
from tossup.matching.engine.problem.columns import Roster
from tossup.service.actions.playlists import Rules
from tossup.service.actions.rating import look_up_skills
from tossup.service.actions.stamps import new_ids
from tossup.service.actions.tickets import StoredTicket
from tossup.service.bodies.tickets import TicketRequest
from tossup.service.errors import RefusalError
from tossup.service.store.transaction import Transaction


class _Choice(NamedTuple):
    """Where a party of some size with some wishes may play."""

    names: tuple[str, ...]
    mode: str | None  # None if they differ, and then the rating over all modes counts
    distances: list[tuple[str, AttributeRule]]


def admit(
    tx: Transaction, bodies: Sequence[TicketRequest], rules: Rules, max_party: int
) -> list[StoredTicket | RefusalError]:
    """This only reads, so that it holds up no writer."""
    outcomes: list[StoredTicket | RefusalError] = []
    choices: dict[tuple[tuple[str, ...], int], _Choice] = {}
    unrated: defaultdict[str | None, list[StoredTicket]] = defaultdict(list)
    for body, fresh_id in zip(bodies, new_ids("t", tx.now), strict=False):
        request: dict[str, Any] = dict(body)
        players, wish = request["players"], request.get("playlist", ())
        kind = (wish,) if isinstance(wish, str) else tuple(wish), len(players)
        try:
            if not (choice := choices.get(kind)):
                choice = choices[kind] = _choose(_playlists_for(*kind, rules, max_party))
            if choice.distances:
                _check_numbers(players, choice)
        except InputError as error:
            outcomes.append(RefusalError("invalid", str(error)))
            continue
        ticket = StoredTicket(
            request.pop("id", fresh_id), "searching", request, choice.names, None, 0
        )
        outcomes.append(ticket)
        if not all("skill" in player for player in players):
            unrated[choice.mode].append(ticket)
    for mode, waiting in unrated.items():
        skills = look_up_skills(tx, [p for ticket in waiting for p in ticket.player_ids], mode)
        for ticket in waiting:
            ticket.ratings = [skills[player] for player in ticket.player_ids]
    return outcomes


def _choose(playlists: Sequence[Playlist]) -> _Choice:
    modes = {playlist.mode or playlist.name for playlist in playlists}
    return _Choice(
        tuple(playlist.name for playlist in playlists),
        modes.pop() if len(modes) == 1 else None,
        [pair for one in playlists for pair in one.attributes.items() if pair[1].rule == "within"],
    )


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


def _check_numbers(entries: Sequence[dict[str, Any]], choice: _Choice) -> None:
    """A word where a rule wants a number would fail every pass that it was in."""
    players = [Player(one["id"], 0, attributes=one.get("attributes", {})) for one in entries]
    roster = Roster([Ticket(players)])
    for name, rule in choice.distances:
        pack_attribute(roster, name, rule)
