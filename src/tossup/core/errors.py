"""The errors that Tossup raises on purpose."""

import difflib
from collections.abc import Iterable


class TossupError(Exception):
    """The root of every error that Tossup raises on purpose."""


class InputError(TossupError, ValueError):
    """Something that the user gave is wrong. The message says where, and how to mend it."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """The end of a message about an unknown word: the nearest choice, or else a few of them."""
    known = list(choices)
    if nearest := difflib.get_close_matches(word.lower(), known, n=1):
        return f"did you mean {nearest[0]!r}?"
    return f"choose from {', '.join(known[:20])}{', ...' if len(known) > 20 else ''}"
