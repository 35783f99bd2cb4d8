"""Calls to the operator's own endpoints, signed as Standard Webhooks lays down."""

import asyncio
import base64
import hmac
import time

import httpx

from tossup.service.settings import signing_key

_MAX_RESPONSE_BYTES = 64 << 10


class CallbackError(Exception):
    """The endpoint did not answer in time with a status from 200 to 299."""


async def post_signed(
    http: httpx.AsyncClient, url: str, id_: str, body: bytes, secret: str | None, timeout_s: float
) -> bytes:
    """A call that is repeated has the same id."""
    stamp = str(int(time.time()))
    headers = {"content-type": "application/json", "webhook-id": id_, "webhook-timestamp": stamp}
    if secret:
        signature = hmac.digest(signing_key(secret), f"{id_}.{stamp}.".encode() + body, "sha256")
        headers["webhook-signature"] = f"v1,{base64.b64encode(signature).decode()}"
    try:
        async with (
            asyncio.timeout(timeout_s),
            http.stream("POST", url, content=body, headers=headers) as response,
        ):
            if not response.is_success:
                raise CallbackError(f"it answered {response.status_code}")
            answer = b""
            async for chunk in response.aiter_bytes():
                if len(answer := answer + chunk) > _MAX_RESPONSE_BYTES:
                    break
            return answer
    except TimeoutError:
        raise CallbackError(f"it did not answer in {timeout_s:g} s") from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise CallbackError(str(error) or type(error).__name__) from None
