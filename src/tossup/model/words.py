"""Small helpers for names that people type and sentences that people read."""

import re
from collections.abc import Iterable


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


def count_of(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(items: Iterable[str], word: str = "and") -> str:
    *others, last = items
    return f"{', '.join(others)} {word} {last}" if others else last


def short(number: float) -> str:
    """A number with the digits that a reader needs, whatever its scale."""
    return f"{number:.0f}" if abs(number) >= 999.5 else f"{round(number, 9) + 0.0:.3g}"
