"""Players' names and Steam ids, in one spelling each."""

import re

_COLOURS = re.compile(r"\^{2,}(\d)\1?|\^[0-9A-Za-z]", re.ASCII)
_UNSEEN = re.compile("[\x00-\x1f\x7f-\x9f\u200b-\u200f\u2028-\u202e\u2066-\u2069\ufeff]")
_UNDECODED = re.compile("[\ud800-\udfff]")  # what "surrogateescape" makes of a stray byte
_ESCAPED = re.compile(r"\\x([89a-f][0-9a-f])")
_LONGEST_NAME = 64

# Quake's font has ASCII twice, in white and in red, with symbols in place of control characters.
_SYMBOLS = ".####.#######>..[]0123456789.(=)"
_ASCII = "".join(map(chr, range(32, 127))) + "<"
QUAKE_ALPHABET = _SYMBOLS + _ASCII + "(=)" + _SYMBOLS[3:] + _ASCII

_STEAM_ID = re.compile(
    r"STEAM_[01]:(?P<odd>[01]):(?P<half>\d{1,10})|\[?U:1:(?P<number>\d{1,10})\]?"
    r"|(?P<long>7656\d{13})",
    re.ASCII | re.IGNORECASE,
)
_FIRST_STEAM_ID_64 = 76561197960265728


def visible_name(name: str) -> str:
    r"""Without control characters or loose spaces. A byte that is no text is shown, as \xf6."""
    name = " ".join(_UNSEEN.sub("", name[: 4 * _LONGEST_NAME]).split())[:_LONGEST_NAME].strip()
    return _UNDECODED.sub(lambda byte: f"\\x{ord(byte[0]) & 0xFF:02x}", name)


def clean_name(name: str) -> str:
    """The same, and without Quake 3's colour codes."""
    return visible_name(_COLOURS.sub("", name[: 4 * _LONGEST_NAME]))


def as_latin_1(name: str) -> str:
    """The name with its shown bytes as Latin-1 letters. It differs only if it has such bytes."""
    return _ESCAPED.sub(lambda byte: chr(int(byte[1], 16)), name)


def steam_account(text: str) -> str:
    """Any of Steam's three spellings as [U:1:N], or else nothing.

    The 17-digit spelling would not do: a spreadsheet rounds it to 15 digits.
    """
    if not (found := _STEAM_ID.fullmatch(text)):
        return ""
    if found["half"]:
        number = 2 * int(found["half"]) + int(found["odd"])
    else:
        number = int(found["number"] or int(found["long"]) - _FIRST_STEAM_ID_64)
    return f"[U:1:{number}]" if number > 0 else ""
