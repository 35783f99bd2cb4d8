"""tossup match"""

from __future__ import annotations

import re
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

import tossup
from tossup.cli.match_output import pass_as_json, pass_as_lines
from tossup.cli.options import AsJson, Columns, Pool, RatingsFile, Seed, column_mapping
from tossup.cli.output import print_json, print_lines, tell
from tossup.cli.rated_pool import RatedPool
from tossup.model.errors import InputError
from tossup.model.words import plain_name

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
    as_json: AsJson = False,
) -> None:
    """Form fair matches from a pool of queued players, and say why the others wait.

    \b
    Examples:
      tossup match pool.csv --teams 2 --team-size 4
      tossup match pool.csv --playlist 4v4 --playlist ranked.toml --json
    """
    from tossup.files.pools.running import read_running
    from tossup.model.kernels import seconds_loading

    if playlist and (teams or team_size):
        raise InputError("a playlist sets the teams itself; drop --teams and --team-size")
    playlists = [tossup.load_playlist(source) for source in playlist or ()]
    rated = RatedPool(ratings) if ratings else None
    beginner = rated.beginner if rated else None
    tickets = tossup.read_pool(pool, columns=column_mapping(column), default_skill=beginner)
    if rated:
        rated.meet(tickets)
        tickets = [rated.rated(ticket, _mode_for(ticket, playlists, rated)) for ticket in tickets]
    playlists = playlists or _playlists_for(tickets, teams, team_size)
    under_way = read_running(running, playlists, beginner) if running else []
    modes = {each.name: rated.mode(each.mode or each.name) for each in playlists if rated}
    if rated:
        under_way = [rated.rated_match(game, modes[game.playlist or ""]) for game in under_way]
    _warn_of_missing_columns(tickets, playlists)

    match = tossup.match  # loads the engine, before the clock starts
    started = time.perf_counter() - seconds_loading()
    result = match(tickets, playlists, running=under_way, seed=seed, effort=effort)
    pass_s = time.perf_counter() - seconds_loading() - started

    def chances(made: Match) -> list[float] | None:
        return rated.chances(made.teams, modes[made.playlist]) if rated else None

    if as_json:
        print_json(pass_as_json(result, pass_s, chances))
    else:
        print_lines(pass_as_lines(result, playlists, pass_s, chances))


def _mode_for(ticket: Ticket, playlists: Sequence[Playlist], rated: RatedPool) -> str | None:
    """A ticket has one skill, so if its playlists differ in mode it takes the mean over all."""
    from tossup.model.playlist import playlists_named

    wishes = ticket.playlists or ()
    wanted = [playlists[at] for wish in wishes for at in playlists_named(wish, playlists)]
    names = [playlist.mode or playlist.name for playlist in wanted or playlists] or wishes
    modes = {rated.mode(name) for name in names}
    return modes.pop() if len(modes) == 1 else None


def _playlists_for(tickets: list[Ticket], teams: str | None, size: str | None) -> list[Playlist]:
    """One playlist of the given shape for each game type that the pool names."""
    from tossup.files.playlists import preset_files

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
