"""An HTTP load on raw sockets. It shares the machine with the server, so it has to be light."""

import asyncio
import itertools
import json
import random
import time
from collections import Counter
from collections.abc import Callable
from contextlib import asynccontextmanager
from typing import NamedTuple

import numpy as np

from tests.servers import ADMIN_KEY

REGIONS = ("eu", "us", "asia")
_numbers = itertools.count()


class Measured(NamedTuple):
    per_second: float
    median_ms: float
    p99_ms: float


def request(method: str, path: str, body: str = "") -> bytes:
    head = f"{method} {path} HTTP/1.1\r\nhost: bench\r\nauthorization: Bearer {ADMIN_KEY}\r\n"
    return f"{head}content-length: {len(body)}\r\n\r\n{body}".encode()


class Tickets:
    """Solo players, each new, with a skill and a ping to each of three regions."""

    def __init__(self, playlist: str, *, skill: bool = True) -> None:
        rng, self._playlist, self._traits = random.Random(0), playlist, []
        for _ in range(20_000):
            home = rng.choice(REGIONS)
            pings = {name: rng.randint(15, 60) + 110 * (name != home) for name in REGIONS}
            traits = {"pings": pings} | ({"skill": round(rng.gauss(1500, 300))} if skill else {})
            self._traits.append(json.dumps(traits)[1:])

    def body(self, player: str | None = None) -> str:
        number = next(_numbers)
        player = player or f"{number * 2654435761 % 2**32:08x}"  # in no order, like real ids
        traits = self._traits[number % len(self._traits)]
        return f'{{"playlist": "{self._playlist}", "players": [{{"id": "{player}", {traits}]}}'

    def single(self) -> bytes:
        return request("POST", "/v1/tickets", self.body())

    def batch(self, size: int) -> bytes:
        tickets = ",".join(self.body() for _ in range(size))
        return request("POST", "/v1/tickets/batch", f'{{"tickets": [{tickets}]}}')


@asynccontextmanager
async def connection(port: int):
    """Gives a function that sends a request, and gives the status and body of the answer."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)

    async def send(message: bytes) -> tuple[int, bytes]:
        writer.write(message)
        head = await reader.readuntil(b"\r\n\r\n")
        length = int(head.partition(b"content-length: ")[2].partition(b"\r")[0])
        return int(head[9:12]), await reader.readexactly(length)

    try:
        yield send
    finally:
        writer.close()


async def drive(
    ports: list[int],
    make: Callable[[], bytes],
    seconds: float,
    lines: int,
    rate: float | None = None,
) -> Measured:
    """As fast as the answers come, or at a fixed rate.

    At a rate, a request's time counts from when it was due, so a stall shows in full.
    """
    started, turns = time.perf_counter(), itertools.count()
    times, statuses = [], Counter()

    async def line(port: int) -> None:
        async with connection(port) as send:
            while True:
                due = started + next(turns) / rate if rate else time.perf_counter()
                if due > started + seconds:
                    return
                message = make()
                if (early := due - time.perf_counter()) > 0:
                    await asyncio.sleep(early)
                status, body = await send(message)
                times.append(time.perf_counter() - due)
                statuses[status] += 1
                if status == 200 and b'"problem":{' in body:
                    statuses["refused in a batch"] += 1

    await asyncio.gather(*(line(ports[at % len(ports)]) for at in range(lines)))
    assert statuses.keys() <= {200, 201}, statuses
    median, p99 = np.percentile(times, [50, 99]) * 1000
    return Measured(len(times) / (time.perf_counter() - started), median, p99)
