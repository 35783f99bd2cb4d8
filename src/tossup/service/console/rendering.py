"""The console's templates, and how they write addresses, times and numbers."""

import statistics
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode

from tossup.core.text import count_of, listed, short
from tossup.pages.frame import templates


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(**values)


def address(path: str, **query: Any) -> str:
    given = urlencode({name: one for name, one in query.items() if one is not None}, doseq=True)
    return f"{path}?{given}" if given else path


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s".removesuffix(" 0 s") if seconds >= 120 else f"{seconds:.0f} s"


def _median(values: Sequence[float]) -> float | None:
    return statistics.median(values) if values else None


def _ninth_decile(values: Sequence[float]) -> float | None:
    return sorted(values)[9 * len(values) // 10] if values else None


_TEMPLATES = templates(__package__, "tossup.rating.report")
_TEMPLATES.globals |= {"address": address, "count_of": count_of}
_TEMPLATES.filters |= {
    "duration": _duration,
    "median": _median,
    "ninth_decile": _ninth_decile,
    "listed": listed,
    "number": lambda value: "" if value is None else short(value),
    "whole": lambda value: "" if value is None else f"{value:z.0f}",
    "signed": lambda value: f"{value:+z.0f}",
    "percent": lambda share: f"{share:.0%}",
    "utc": lambda moment: f"{moment:%Y-%m-%d %H:%M} UTC",
    "words": lambda name: name.replace("_", " "),
    "sentence": lambda text: text[:1].upper() + text[1:].removesuffix(".") + ".",
}
