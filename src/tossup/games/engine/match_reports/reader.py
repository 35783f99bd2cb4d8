"""Match reports in JSON, from KTX or Quake Live."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from tossup.core.text import count_of
from tossup.games.engine.match_reports.ktx import is_ktx, ktx_game
from tossup.games.engine.match_reports.quake_live import QuakeLiveMatches, is_quake_live
from tossup.games.engine.match_reports.values import mapping
from tossup.games.engine.records import Game
from tossup.games.engine.results import Naming, Rows, rows_of, with_all_columns

log = logging.getLogger("tossup")


def is_report(document: Any) -> bool:
    return is_quake_live(mapping(document)) or is_ktx(mapping(document))


class Reports:
    """Give it every document before asking for the games, as one match may take several."""

    def __init__(self) -> None:
        self._ktx: list[Game | str] = []
        self._quake_live = QuakeLiveMatches()

    def take(self, document: Any) -> bool:
        """Whether it is a report."""
        if is_quake_live(mapping(document)):
            self._quake_live.take(document)
        elif is_ktx(mapping(document)):
            self._ktx.append(ktx_game(document))
        else:
            return False
        return True

    def games(self) -> Iterator[Game | str]:
        """Each game, or the reason why it is left out."""
        yield from self._ktx
        yield from self._quake_live.games()


def history_rows(documents: Iterable[Any]) -> Rows | None:
    """None if no document is a report. All rows have the same keys, and None is an empty cell."""
    reports, matches, left_out = Reports(), dict[str, Rows](), Counter[str]()
    if not sum(map(reports.take, documents)):
        return None
    for game in reports.games():
        if isinstance(rows := game if isinstance(game, str) else rows_of(game, Naming()), str):
            left_out[rows] += 1
        else:
            matches.setdefault(rows[0]["match_id"], rows)
    for why, games in left_out.most_common():
        log.warning("Left out %s that %s.", count_of(games, "game"), why)
    return with_all_columns(matches.values())
