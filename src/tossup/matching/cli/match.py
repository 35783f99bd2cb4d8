"""tossup match"""

from __future__ import annotations

import re
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

import tossup
from tossup.core.errors import InputError
from tossup.core.text import plain_name, player_labels
from tossup.matching.cli.output import pass_as_json, pass_as_lines
from tossup.rating.cli.rated_pool import RatedPool, display_names
from tossup.terminal.options import AsJson, Columns, Pool, RatingsFile, Seed, Tiers, column_mapping
from tossup.terminal.output import print_json, print_lines, tell

if TYPE_CHECKING:
    from tossup import Match, Playlist, Ticket


def run(
    pool: Pool,
    playlist: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FILE",
            help="A playlist file, or a preset: duel, ffa, 4v4 or 6v6. Repeat it for several.",
        ),
    ] = None,
    teams: Annotated[
        str | None,
        typer.Option(metavar="N", help="Without a playlist: how many teams, or ffa.  [default: 2]"),
    ] = None,
    team_size: Annotated[
        str | None,
        typer.Option(
            metavar="N",
            help="Without a playlist: the players in a team or a free-for-all, such as 4 or 3-6.  "
            "[default: 4]",
        ),
    ] = None,
    running: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help="Players of running matches, whose open seats fill first."
        ),
    ] = None,
    ratings: RatingsFile = None,
    effort: Annotated[
        float, typer.Option(metavar="X", help="How much work to do; 10 is ten times as much.")
    ] = 1.0,
    seed: Seed = 0,
    column: Columns = None,
    tiers: Tiers = None,
    as_json: AsJson = False,
) -> None:
    """Form fair matches from a pool of queued players, and say why the others wait.

    \b
    Examples:
      tossup match pool.csv --teams 2 --team-size 4
      tossup match pool.csv --playlist 4v4 --playlist ranked.toml --json
    """
    from tossup.datasets.pools.running import read_running
    from tossup.datasets.pools.tickets import read_tickets
    from tossup.jit.kernels import seconds_loading

    if playlist and (teams or team_size):
        raise InputError("a playlist sets the teams itself; drop --teams and --team-size")
    playlists = [tossup.load_playlist(source) for source in playlist or ()]
    rated = RatedPool(ratings) if ratings else None
    beginner = rated.beginner if rated else None
    tickets = read_tickets(pool, column_mapping(column), beginner, tiers, _needed(playlists))
    if rated:
        rated.meet(tickets)
        tickets = [rated.rated(ticket, _mode_for(ticket, playlists, rated)) for ticket in tickets]
    playlists = playlists or _playlists_for(tickets, teams, team_size)
    under_way = read_running(running, playlists, beginner, tiers) if running else []
    modes = {each.name: rated.mode(each.mode or each.name) for each in playlists if rated}
    if rated:
        under_way = [rated.rated_match(game, modes[game.playlist or ""]) for game in under_way]
    _warn_of_missing_columns(tickets, playlists)
    tickets, playlists = _by_home_region(tickets, playlists)

    match = tossup.match  # loads the engine, before the clock starts
    started = time.perf_counter() - seconds_loading()
    result = match(tickets, playlists, running=under_way, seed=seed, effort=effort)
    pass_s = time.perf_counter() - seconds_loading() - started

    def chances(made: Match) -> list[float] | None:
        return rated.chances(made.teams, modes[made.playlist]) if rated else None

    playing = [ticket for game in under_way for team in game.teams for ticket in team]
    names = display_names([*tickets, *playing], rated)
    if as_json:
        print_json(pass_as_json(result, pass_s, chances) | {"names": names})
    else:
        print_lines(pass_as_lines(result, playlists, pass_s, chances, player_labels(names, names)))


def _needed(playlists: Sequence[Playlist]) -> set[str]:
    """The columns and attributes that a pass may go by."""
    from tossup.datasets.pools.shapes import PING, POOL_COLUMNS

    needed = {*POOL_COLUMNS, PING, "region"}
    if playlists and all(playlist.hosting == "dedicated" for playlist in playlists):
        needed.remove("can_host")
    return needed | {plain_name(name) for playlist in playlists for name in playlist.attributes}


def _by_home_region(
    tickets: list[Ticket], playlists: list[Playlist]
) -> tuple[list[Ticket], list[Playlist]]:
    """Without pings, a home region is all that says who can play whom.

    A party plays in any of its members' regions. A playlist's own rule on regions comes first.
    """
    from tossup.core.playlist import AttributeRule

    players = [player for ticket in tickets for player in ticket.players]
    ruled = any("region" in map(plain_name, playlist.attributes) for playlist in playlists)
    if ruled or any(p.pings for p in players) or all("region" not in p.attributes for p in players):
        return tickets, playlists

    def together(ticket: Ticket) -> Ticket:
        homes = ";".join(str(p.attributes.get("region", "")) for p in ticket.players)
        members = [replace(p, attributes={**p.attributes, "region": homes}) for p in ticket.players]
        return replace(ticket, players=members)

    rule = {"region": AttributeRule(rule="shared")}
    return (
        [together(ticket) if len(ticket.players) > 1 else ticket for ticket in tickets],
        [each.model_copy(update={"attributes": {**each.attributes, **rule}}) for each in playlists],
    )


def _mode_for(ticket: Ticket, playlists: Sequence[Playlist], rated: RatedPool) -> str | None:
    """A ticket has one skill, so if its playlists differ in mode it takes the mean over all."""
    from tossup.core.playlist import playlists_named

    wishes = ticket.playlists or ()
    wanted = [playlists[at] for wish in wishes for at in playlists_named(wish, playlists)]
    names = [playlist.mode or playlist.name for playlist in wanted or playlists] or wishes
    modes = {rated.mode(name) for name in names}
    return modes.pop() if len(modes) == 1 else None


def _playlists_for(tickets: list[Ticket], teams: str | None, size: str | None) -> list[Playlist]:
    """One playlist of the given shape for each game type that the pool names."""
    from tossup.datasets.playlists import preset_files

    wishes = {plain_name(name): name for ticket in tickets for name in ticket.playlists or ()}
    if not (teams or size):
        if wishes and wishes.keys() <= preset_files().keys():
            return [tossup.load_playlist(name) for name in sorted(wishes)]
        tell("No playlist or shape was given, so matches have 2 teams of 4.")
    count = re.fullmatch(r"\d{1,6}|ffa", (teams or "2").lower())
    ends = re.fullmatch(r"(\d{1,6})(?:\s*(?:-|\.\.|,)\s*(\d{1,6}))?", size or "4")
    if not count:
        raise InputError(f"--teams takes a number or ffa, not {teams!r}")
    if not ends:
        raise InputError(f"--team-size takes a number or a range such as 3-6, not {size!r}")
    playlist = tossup.fair_playlist(
        tickets,
        teams="ffa" if count[0] == "ffa" else int(count[0]),
        team_size=(int(ends[1]), int(ends[2])) if ends[2] else int(ends[1]),
    )
    return [playlist.model_copy(update={"name": name}) for name in wishes.values()] or [playlist]


def _warn_of_missing_columns(tickets: list[Ticket], playlists: list[Playlist]) -> None:
    """A rule on a column that nobody has holds for everybody, which is seldom what was meant."""
    players = [player for ticket in tickets for player in ticket.players]
    present = {name for player in players for name in player.attributes}
    for playlist in playlists if players else ():
        for name in playlist.attributes:
            if plain_name(name) not in present:
                tell(f"Warning: {playlist.name} has a rule on {name}, but no player has a value.")
        ignored = any(p.latency is not None for p in players) and all(
            p.pings is None for p in players
        )
        if (
            ignored
            and playlist.hosting == "dedicated"
            and "ping" in {*playlist.limits, *playlist.costs}
        ):
            tell(
                f"Warning: {playlist.name} is for dedicated servers, so it reads ping_<region> "
                "columns and ignores latency."
            )
