"""What every route does first: check the key, its role and its rate, and then read the body."""

import logging
import math
import time
from collections.abc import Callable, Coroutine
from typing import Annotated, Any, TypeAlias, get_type_hints

from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json

from tossup.service.admin.keys import ApiKey, Role, digest_of
from tossup.service.api.problems import as_response
from tossup.service.api.service import Service
from tossup.service.common.fields import MAX_NAME, NAME_PATTERN
from tossup.service.errors import RefusalError
from tossup.service.logs import log, log_message

MAX_POLL_S = 60

Id: TypeAlias = Annotated[
    str, Path(alias="id", min_length=1, max_length=MAX_NAME, pattern=NAME_PATTERN)
]
Wait: TypeAlias = Annotated[
    float,
    Query(
        ge=0,
        allow_inf_nan=False,
        description=f"Seconds to wait for news; {MAX_POLL_S} at most count.",
    ),
]


def for_roles(*roles: Role) -> dict[str, Any]:
    """A route's arguments. An admin may always; a route that names no roles is for admins only."""
    return {"openapi_extra": {"x-roles": [*roles, "admin"], "security": [{"key": []}]}}


ADMINS = for_roles()
BACKENDS = for_roles("backend")
READERS = for_roles("backend", "read-only")
REPORTERS = for_roles("backend", "game-server")
EVERY_ROLE = for_roles("backend", "game-server", "read-only")


def new_router() -> APIRouter:
    return APIRouter(route_class=GuardedRoute, strict_content_type=False)


Handler: TypeAlias = Callable[[Request], Coroutine[Any, Any, Response]]


class GuardedRoute(APIRoute):
    def get_route_handler(self) -> Handler:
        return self._guard(super().get_route_handler())

    def shortcut(self) -> Handler:
        """The same without FastAPI's layers, for an endpoint that takes a body and the service."""
        assert self.body_field
        body_type = TypeAdapter[Any](
            get_type_hints(self.endpoint, include_extras=True)[self.body_field.name]
        )

        async def handle(request: Request) -> Response:
            try:
                body = body_type.validate_python(await request.json())
            except ValidationError as error:
                errors = [one | {"loc": ("body", *one["loc"])} for one in error.errors()[:1]]
                raise RequestValidationError(errors) from None
            response: Response = await self.endpoint(body, request.app.state.service)
            return response

        return self._guard(handle)

    def _guard(self, handle: Handler) -> Handler:
        roles = (self.openapi_extra or {}).get("x-roles", ["admin"])
        route = f"{min(self.methods or ())} {self.path_format}"

        async def guarded(request: Request) -> Response:
            service, started = request.app.state.service, time.perf_counter()
            try:
                key = key_of(request, service)
                if key.role not in roles:
                    raise RefusalError(
                        "forbidden", f"this takes a key of the role {' or '.join(roles)}"
                    )
                if wait_s := service.rate_limiter.wait_s(key.name):
                    response = _rate_limited(service, wait_s)
                else:
                    response = await handle(
                        await _with_json(request, service) if self.body_field else request
                    )
            except Exception as error:
                response = as_response(error)
            took = time.perf_counter() - started
            service.metrics.count_request(route, response.status_code, took)
            if log.isEnabledFor(logging.DEBUG):
                log_message(
                    "Request",
                    logging.DEBUG,
                    route=route,
                    status=response.status_code,
                    ms=round(took * 1000, 1),
                )
            return response

        return guarded


def key_of(request: Request, service: Service) -> ApiKey:
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not secret.strip():
        raise RefusalError("unauthorized", "send a key in the header Authorization: Bearer KEY")
    return known_key(secret, service)


def known_key(secret: str, service: Service) -> ApiKey:
    if reason := service.unavailable_reason():
        raise RefusalError("unavailable", reason)
    if not (key := service.keys.get(digest_of(secret.strip()))):
        raise RefusalError("unauthorized", "this key is unknown, or has been revoked")
    return key


def _rate_limited(service: Service, wait_s: float) -> Response:
    detail = f"a key may send {service.settings.max_requests_per_s:g} requests a second"
    return as_response(RefusalError("too_fast", detail), {"retry-after": str(math.ceil(wait_s))})


class _ParsedRequest(Request):
    """It has no content type, because `curl -d` says that JSON is a form."""

    def __init__(self, request: Request, body: bytes, document: Any) -> None:
        headers = [pair for pair in request.scope["headers"] if pair[0] != b"content-type"]
        super().__init__({**request.scope, "headers": headers}, request.receive)
        self._body, self._json = body, document


async def read_body(request: Request, service: Service) -> bytes:
    most = service.settings.max_body_kib << 10
    size, chunks = int(request.headers.get("content-length", 0)), []
    if size <= most:
        size = 0
        async for chunk in request.stream():
            chunks.append(chunk)
            if (size := size + len(chunk)) > most:
                break
    if size > most:
        raise RefusalError(
            "too_large", f"a body may take {service.settings.max_body_kib:,} KiB at most"
        )
    return b"".join(chunks)


async def _with_json(request: Request, service: Service) -> Request:
    body = (await read_body(request, service)).removeprefix(b"\xef\xbb\xbf")
    try:
        return _ParsedRequest(request, body, from_json(body or b"null", allow_inf_nan=False))
    except ValueError as error:
        raise RefusalError("malformed", f"the body is not JSON: {error}") from None
