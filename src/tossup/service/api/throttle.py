"""Limits each key's requests on this replica, allowing a burst of one second's worth."""

import time


class Throttle:
    def __init__(self, per_second: float) -> None:
        self._interval = 1 / per_second
        self._paid_until: dict[str, float] = {}

    def wait_s(self, key: str) -> float:
        """0 lets a request through and counts it. Otherwise, how long to wait."""
        now = time.monotonic()
        paid_until = max(now, self._paid_until.get(key, now))
        if (early := paid_until - now - max(0.0, 1 - self._interval)) > 1e-9:
            return early
        self._paid_until[key] = paid_until + self._interval
        return 0.0
