"""Keeps a playlist's traffic up to date from pass to pass, in the service and the simulator."""

from tossup.matching.traffic import Traffic
from tossup.model.playlist import Playlist
from tossup.model.tickets import Ticket

_UPDATES_PER_MEMORY = 20  # the plans are worked out once for each update, not for each pass
_MOST_HELD = 5000


class Watch:
    """Add to `arrived` and `matched`, and call `update` before each pass."""

    def __init__(self, now: float, traffic: Traffic | None = None) -> None:
        self.traffic, self._updated_at = traffic or Traffic(), now
        self.arrived: list[Ticket] = []
        self.matched: list[Ticket] = []

    def update(self, now: float, playlist: Playlist) -> bool:
        """Whether the traffic has changed."""
        seconds = now - self._updated_at
        due = seconds >= playlist.patience.memory_s / _UPDATES_PER_MEMORY
        if not (due or (len(self.arrived) >= _MOST_HELD and seconds > 0)):
            return False
        arrived, matched = self.arrived, self.matched
        self.arrived, self.matched, self._updated_at = [], [], now
        self.traffic = self.traffic.after(seconds, playlist, arrived, matched)
        return True
