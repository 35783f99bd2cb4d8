"""Small helpers for names that people type and sentences that people read."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from tossup.core.errors import InputError

_MOST_NAMESAKES = 10  # listed in a message


def plain_name(text: str) -> str:
    """One spelling for 'Can host', 'canHost' and 'CAN-HOST': can_host."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", text)
    return re.sub(r"[\W_]+", "_", spaced.casefold()).strip("_")


def split_list(text: str) -> tuple[str, ...]:
    """The items of 'a;b', 'a|b' or 'a, b'."""
    return tuple(item for part in re.split(r"[;|,]", text) if (item := part.strip()))


def spelt_as_known(typed: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """For each typed name the known one that differs only in letter case, if just one does."""
    alike: dict[str, list[str]] = {}
    for name in known:
        alike.setdefault(name.casefold(), []).append(name)
    found = ((name, alike.get(name.casefold(), ())) for name in typed)
    return {name: others[0] if len(others) == 1 else name for name, others in found}


def find_players(
    typed: Sequence[str], ids: Iterable[str], display_names: Mapping[str, str]
) -> dict[str, str]:
    """The id for each typed id or name. Those that nobody has are left out.

    An exact id goes first, then an exact name, then either in any letter case.
    """
    alike: dict[str, list[str]] = {text.casefold(): [] for text in typed}
    for player in ids:
        for spelling in {player.casefold(), display_names.get(player, player).casefold()}:
            if spelling in alike:
                alike[spelling].append(player)
    found = {}
    for text in typed:
        players = alike[text.casefold()]
        named = [player for player in players if display_names.get(player) == text]
        players = [text] if text in players else named or players
        if len(players) > 1:
            shown = [_with_id(player, display_names) for player in players[:_MOST_NAMESAKES]]
            others = ["others"] if len(players) > len(shown) else []
            raise InputError(f"{text!r} may be {listed(shown + others, 'or')}; give the exact id")
        if players:
            found[text] = players[0]
    return found


def player_labels(ids: Iterable[str], display_names: Mapping[str, str]) -> dict[str, str]:
    """What to call each id in print: its name, with the id beside it where two share the name."""
    names = {player: display_names.get(player, player) for player in ids}
    uses = Counter(name.casefold() for name in names.values())
    return {
        player: name if uses[name.casefold()] == 1 else _with_id(player, display_names)
        for player, name in names.items()
    }


def _with_id(player: str, display_names: Mapping[str, str]) -> str:
    name = display_names.get(player, player)
    return player if name == player else f"{name} ({player})"


def count_of(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(items: Iterable[str], word: str = "and") -> str:
    *others, last = items
    return f"{', '.join(others)} {word} {last}" if others else last


def short(number: float) -> str:
    """A number with the digits that a reader needs, whatever its scale."""
    return f"{number:.0f}" if abs(number) >= 999.5 else f"{round(number, 9) + 0.0:.3g}"
