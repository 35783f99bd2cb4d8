"""Values of parsed JSON, in which anything may be missing or of another type."""

import re
from typing import Any

_WHOLE = re.compile(r"(-?\d{1,15})(?:\.\d*)?", re.ASCII)


def whole(value: Any) -> int | None:
    """From a number or its digits."""
    found = _WHOLE.fullmatch(text(value).strip())
    return int(found[1]) if found else None


def text(value: Any) -> str:
    return str(value) if isinstance(value, str | int | float) else ""


def flag(value: Any) -> bool:
    return text(value).lower() == "true" or bool(whole(value))


def mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def mappings(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
