"""How a replica is set up: flags go before environment variables, and those before the file."""

import base64
import binascii
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from tossup.core.errors import InputError
from tossup.core.playlist import MAX_PLAYERS
from tossup.core.settings import Document
from tossup.protocol import event_types

_LISTS = ("playlists", "webhook_urls", "webhook_events")


def _check_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("write an address that starts with http:// or https://")
    return url


def signing_key(secret: str) -> bytes:
    """The libraries of Standard Webhooks take a secret as whsec_ and then base64."""
    if not secret.startswith("whsec_"):
        return secret.encode()
    try:
        return base64.b64decode(secret.removeprefix("whsec_") + "==")
    except binascii.Error:
        raise ValueError("webhook_secret: what follows whsec_ must be base64") from None


Url = Annotated[str, AfterValidator(_check_url)]
OneOrMore = BeforeValidator(lambda given: [given] if isinstance(given, str) else given)


class Settings(Document):
    host: str = Field(default="127.0.0.1", min_length=1)
    port: int = Field(default=8000, ge=0, le=65535)
    db: str = Field(default="tossup.db", min_length=1)
    playlists: Annotated[tuple[str, ...], OneOrMore] = ()
    params: str | None = None
    allocator_url: Url | None = None
    allocator_timeout_s: float = Field(default=10.0, gt=0, le=600)
    webhook_urls: Annotated[tuple[Url, ...], OneOrMore] = ()
    webhook_events: Annotated[tuple[str, ...], OneOrMore] = ()
    webhook_secret: str | None = None
    max_body_kib: int = Field(default=1024, ge=1, le=65536)
    max_party: int = Field(default=MAX_PLAYERS, ge=1, le=MAX_PLAYERS)
    max_queue: int = Field(default=250_000, ge=1)
    max_requests_per_s: float = Field(default=10_000.0, gt=0)
    keep_events_h: float = Field(default=24.0, gt=0)
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @model_validator(mode="after")
    def _check_webhooks(self) -> Self:
        event_types(self.webhook_events)
        if not signing_key(self.webhook_secret or "") and self.webhook_urls:
            raise ValueError("webhook_urls needs a webhook_secret to sign with")
        return self


def load_settings(file: str | None, **flags: Any) -> Settings:
    file = file or os.environ.get("TOSSUP_SETTINGS")
    given = _from_environment(os.environ) | {
        name: value for name, value in flags.items() if value not in (None, [])
    }
    return Settings(**(_from_file(file) if file else {}) | given)


def database_address(file: str | None, db: str | None) -> str:
    """For commands that need nothing else, and so no secret for the webhooks."""
    return load_settings(file, db=db, webhook_urls=()).db


def _from_environment(environment: Mapping[str, str]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name in Settings.model_fields.keys() - {"format"}:
        if text := environment.get(variable := f"TOSSUP_{name.upper()}", "").strip():
            found[name] = [part.strip() for part in text.split(",")] if name in _LISTS else text
            try:
                Settings(**{"webhook_secret": "-", name: found[name]})
            except InputError as error:
                raise InputError(f"{variable}: {error}") from None
    return found


def _from_file(file: str) -> dict[str, Any]:
    """Paths in the file start from its own folder."""
    from tossup.datasets.playlists import preset_files
    from tossup.storage.documents import read_document

    # The secret may well come from the environment, so the file need not have one.
    found = read_document(file, Settings, webhook_secret="-").model_dump(exclude_unset=True)
    if found["webhook_secret"] == "-":
        del found["webhook_secret"]
    folder, presets = Path(file).parent, preset_files()
    for name in ("db", "params"):
        if found.get(name) and "://" not in found[name]:
            found[name] = str(folder / found[name])
    found["playlists"] = [
        name if name.casefold() in presets else str(folder / name)
        for name in found.get("playlists", ())
    ]
    return found
