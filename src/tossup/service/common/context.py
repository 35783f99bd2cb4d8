"""What the worker's threads share, and the loop that each of them runs."""

import threading
from collections.abc import Callable

from tossup.service.common.config import Rules, read_rules
from tossup.service.common.metrics import WorkerMetrics
from tossup.service.db.database import Database
from tossup.service.db.leases import Duties
from tossup.service.errors import UnavailableError
from tossup.service.logs import log, warn
from tossup.service.settings import Settings

WEBHOOKS = "webhooks"
TURN_S = 0.003  # between two writes in a row, so that requests get their turn at a SQLite file
_AFTER_TROUBLE_S = 0.5


def matching_duty(playlist: str) -> str:
    return f"playlist {playlist}"


class Context:
    def __init__(self, settings: Settings, stopping: threading.Event) -> None:
        self.settings, self.stopping = settings, stopping
        self.db = Database(settings.db)
        self.duties, self.metrics, self.rules = Duties(self.db), WorkerMetrics(), Rules()

    def matches(self, playlist: str) -> bool:
        return matching_duty(playlist) in self.duties.held

    def keep_up(self) -> float:
        self.rules = self.db.read(read_rules, bool(self.settings.allocator_url))
        duties = [matching_duty(name) for name in self.rules.playlists]
        self.duties.renew(duties + [WEBHOOKS] * bool(self.settings.webhook_urls))
        for name in self.rules.playlists:
            self.metrics.matching.labels(name).set(self.matches(name))
        return 0.25

    def repeat(self, step: Callable[[], float]) -> None:
        """A step says how long to wait before the next. No failure ends the loop."""
        pause_s = 0.0
        while not self.stopping.wait(pause_s):
            try:
                pause_s = step()
            except Exception as error:
                pause_s = report_trouble(error)


def report_trouble(error: Exception) -> float:
    """Gives how long to wait before trying again."""
    if isinstance(error, UnavailableError):
        warn("The database is unavailable", cause=str(error))
    else:
        log.exception("The worker has a fault")
    return _AFTER_TROUBLE_S
