"""Ids and times for what is stored."""

import secrets
from datetime import UTC, datetime


def new_id(prefix: str, now: float) -> str:
    """Ids rise with time, so that each is added at the end of its index."""
    return f"{prefix}{int(now * 1000):011x}{secrets.token_hex(7)}"


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(round(seconds, 3), UTC)


def iso(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return moment(seconds).isoformat(timespec="milliseconds").replace("+00:00", "Z")
