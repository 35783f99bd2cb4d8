"""The options that say how to read a history and its ticket log, put together."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from tossup.cli.options import column_mapping
from tossup.cli.ratings.options import Dates
from tossup.model.errors import InputError

if TYPE_CHECKING:
    from tossup.workflows.logs import Logs


def logs_of(
    history: str, tickets: str | None, columns: Sequence[str] | None, skip_bad: bool, dates: Dates
) -> Logs:
    from tossup.files.studied import Request
    from tossup.workflows.logs import Logs

    request = Request(columns=column_mapping(columns), skip_bad=skip_bad, dates=dates)
    return Logs(history, tickets, request)


def need_history(history: str | None, given: dict[str, object]) -> None:
    for flag in (flag for flag, value in given.items() if value and not history):
        raise InputError(f"{flag} needs a past history; add --history FILE")
