"""What the worker's threads share, and the loop that each of them runs."""

import threading
from collections.abc import Callable

from tossup.service.common.config import LiveConfig, read_config
from tossup.service.common.metrics import WorkerMetrics
from tossup.service.db.database import Database
from tossup.service.db.leases import Leases
from tossup.service.errors import UnavailableError
from tossup.service.logs import log, warn
from tossup.service.settings import Settings

WEBHOOK_LEASE = "webhooks"
YIELD_S = 0.003  # between two writes in a row, so that requests get their turn at a SQLite file
_RETRY_AFTER_S = 0.5


def playlist_lease(playlist: str) -> str:
    return f"playlist {playlist}"


class WorkerContext:
    def __init__(self, settings: Settings, db: Database, stopping: threading.Event) -> None:
        self.settings, self.db, self.stopping = settings, db, stopping
        self.leases, self.metrics, self.config = Leases(self.db), WorkerMetrics(), LiveConfig()

    def matches(self, playlist: str) -> bool:
        return playlist_lease(playlist) in self.leases.held

    def refresh(self) -> float:
        self.config = self.db.read(read_config, bool(self.settings.allocator_url))
        leases = [playlist_lease(name) for name in self.config.playlists]
        self.leases.renew(leases + [WEBHOOK_LEASE] * bool(self.settings.webhook_urls))
        for name in self.config.playlists:
            self.metrics.matching.labels(name).set(self.matches(name))
        return 0.25

    def repeat(self, step: Callable[[], float]) -> None:
        """A step says how long to wait before the next. No failure ends the loop."""
        pause_s = 0.0
        while not self.stopping.wait(pause_s):
            try:
                pause_s = step()
            except Exception as error:
                pause_s = log_failure(error)


def log_failure(error: Exception) -> float:
    """Gives how long to wait before trying again."""
    if isinstance(error, UnavailableError):
        warn("The database is unavailable", cause=str(error))
    else:
        log.exception("The worker has a fault")
    return _RETRY_AFTER_S
