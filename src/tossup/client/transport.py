"""Sends a request until the service answers it. Every request of the client is safe to repeat."""

import random
import time
from collections.abc import Mapping
from typing import Any

import httpx
from pydantic import ValidationError
from pydantic_core import to_json

from tossup.core.errors import TossupError
from tossup.protocol import Problem

_TIMEOUT_S = 20  # longer than the service itself waits for its database
_RETRYABLE = (429, 502, 503, 504)


class ServiceError(TossupError):
    """The service refused, or did not answer. `problem` is None if it said nothing of its own."""

    def __init__(self, message: str, problem: Problem | None = None) -> None:
        super().__init__(message)
        self.problem = problem


class Transport:
    def __init__(self, url: str, key: str, retry_s: float) -> None:
        headers = {"authorization": f"Bearer {key}", "content-type": "application/json"}
        self.http, self._retry_s = httpx.Client(base_url=url, headers=headers), retry_s

    def send(
        self, method: str, path: str, body: Any = None, query: Mapping[str, Any] | None = None
    ) -> Any:
        content = None if body is None else to_json(body)
        timeout_s = _TIMEOUT_S + (query or {}).get("wait", 0)
        failing_since, pause_s = None, 0.1
        while True:
            try:
                response = self.http.request(
                    method, path, content=content, params=query, timeout=timeout_s
                )
                if response.is_success:
                    return response.json()
                error = _as_error(response)
                if response.status_code not in _RETRYABLE:
                    raise error
            except httpx.TransportError as cause:
                error = ServiceError(f"no answer from {self.http.base_url}: {cause}")
            failing_since = failing_since or time.monotonic()
            if time.monotonic() + pause_s > failing_since + self._retry_s:
                raise error
            time.sleep(pause_s * random.uniform(0.5, 1))
            pause_s = min(2 * pause_s, 2)


def _as_error(response: httpx.Response) -> ServiceError:
    try:
        problem = Problem.model_validate_json(response.content)
    except ValidationError:
        return ServiceError(f"{response.url} answered {response.status_code}")
    return ServiceError(problem.detail, problem)
