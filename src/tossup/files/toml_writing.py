"""Settings as TOML that reads like what people write."""

from typing import Any

import tomlkit
from tomlkit.items import InlineTable

from tossup.model.settings import Document


def as_keys(document: Document) -> dict[str, Any]:
    """Only those that were given, and the format."""
    keys: dict[str, Any] = tidied(document.model_dump(exclude_unset=True, exclude_none=True))
    return {"format": document.format} | keys


def as_toml(document: Document) -> str:
    return tomlkit.dumps(as_keys(document))


def tidied(value: Any) -> Any:
    """Whole numbers lose their point, and a limit takes its short form where it can."""
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, list | tuple):
        return [tidied(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: {name: _short_limit(limit) for name, limit in tidied(item).items()}
        if key == "limits"
        else tidied(item)
        for key, item in value.items()
    }


def inline(keys: dict[str, Any]) -> InlineTable:
    table = tomlkit.inline_table()
    table.update({key: inline(one) if isinstance(one, dict) else one for key, one in keys.items()})
    return table


def _short_limit(limit: dict[str, Any]) -> Any:
    if list(limit) != ["max"]:
        return inline(limit)
    (wait, size), *later = limit["max"]
    return limit["max"] if later or wait else size
