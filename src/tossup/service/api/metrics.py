"""What the HTTP side measures."""

from collections.abc import Mapping

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)

_BUCKETS = (0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 60)


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._requests = Counter(
            "tossup_requests", "Requests answered", ["route", "status"], registry=registry
        )
        self._seconds = Histogram(
            "tossup_request_seconds",
            "Time to answer",
            ["route"],
            registry=registry,
            buckets=_BUCKETS,
        )
        self._depth = Gauge(
            "tossup_queue_depth",
            "Searching tickets, over all replicas",
            ["playlist"],
            registry=registry,
        )

    def count_request(self, route: str, status: int, seconds: float) -> None:
        self._requests.labels(route, status).inc()
        self._seconds.labels(route).observe(seconds)

    def text(self, depths: Mapping[str, int]) -> str:
        self._depth.clear()
        for playlist, depth in depths.items():
            self._depth.labels(playlist).set(depth)
        return generate_latest(self._registry).decode()
