"""Writes maps for the games, and all that an evolution found."""

import logging
from pathlib import Path

from tossup.maps.engine.bots import Pairing, pairing_of
from tossup.maps.engine.layout import Map
from tossup.maps.engine.verdicts import Evolved
from tossup.maps.files.cube2.map_files import is_playable, map_files
from tossup.maps.files.cube2.match import play_command
from tossup.maps.files.saved_maps import save_map
from tossup.maps.report.page import evolved_page
from tossup.storage.outputs import replacing, write_text

_log = logging.getLogger(__name__)

ORDINARY = pairing_of(["mixed:50", "mixed:50"])


def write_cube2_map(layout: Map, pairing: Pairing, stem: Path) -> Pairing:
    """Gives the pairing that the files are for."""
    if not is_playable(pairing):
        _log.warning("Cube 2 cannot play %s, so its files hold an ordinary game.", pairing)
        pairing = ORDINARY
    for suffix, content in map_files(layout, pairing).items():
        with replacing(stem.with_name(stem.name + suffix)) as draft:
            draft.write_bytes(content)
    return pairing


def write_evolved(evolved: Evolved, folder: Path) -> str:
    """Gives the command that plays the winner."""
    layout, pairings = evolved.winner.layout, evolved.brief.pairings
    save_map(layout, pairings, folder / "best.json")
    for earlier in (*folder.glob("front-[1-9].json"), *folder.glob("gallery-[1-9].json")):
        earlier.unlink()  # they would pass for this search's
    for one in (*evolved.front, *evolved.gallery):
        save_map(one.candidate.layout, pairings, folder / f"{one.name}.json")
    pairing = write_cube2_map(layout, pairings[0], folder / "best")
    write_text(folder / "report.html", evolved_page(evolved, play_command(Path("best"), pairing)))
    return play_command(folder / "best", pairing)
