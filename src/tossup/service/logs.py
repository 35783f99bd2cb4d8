"""Structured logs: one JSON object for each line of standard error."""

import json
import logging
import time
from datetime import UTC, datetime

log = logging.getLogger("tossup")

_REPEAT_AFTER_S = 10
_last_warned: dict[str, float] = {}


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            **getattr(record, "facts", {}),
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line, default=str)


def start_logging(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    log.handlers = []
    log.setLevel(level.upper())


def log_message(message: str, level: int = logging.INFO, **facts: object) -> None:
    log.log(level, message, extra={"facts": facts})


def warn(message: str, **facts: object) -> None:
    """For faults that tend to last: the same message is logged once in ten seconds at most."""
    now = time.monotonic()
    if now - _last_warned.get(message, -_REPEAT_AFTER_S) >= _REPEAT_AFTER_S:
        _last_warned[message] = now
        log_message(message, logging.WARNING, **facts)
