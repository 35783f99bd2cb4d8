"""Keys and their roles. Only a key's SHA-256 is stored."""

import hashlib
import secrets
from typing import Literal, NamedTuple, TypeAlias

from sqlalchemy import func, select, update

from tossup.core.errors import InputError, suggest
from tossup.service.db.schema import keys
from tossup.service.db.transaction import Transaction

Role: TypeAlias = Literal["backend", "game-server", "read-only", "admin"]

FROM_ENVIRONMENT = "TOSSUP_API_KEY"


class ApiKey(NamedTuple):
    name: str
    digest: str
    role: Role
    created_at: float
    revoked_at: float | None


_COLUMNS = ("name", "digest", "role", "created_at", "revoked_at")  # in the order of the fields


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def all_keys(tx: Transaction) -> list[ApiKey]:
    query = select(*(keys.c[name] for name in _COLUMNS)).order_by(keys.c.created_at)
    return [ApiKey(*row) for row in tx.rows(query)]


def create_key(tx: Transaction, name: str, role: Role) -> str:
    if not (name.strip() and name.isprintable() and len(name) <= 64) or name == FROM_ENVIRONMENT:
        raise InputError(f"a key's name is text of up to 64 letters, other than {FROM_ENVIRONMENT}")
    if any(key.name == name and key.revoked_at is None for key in all_keys(tx)):
        raise InputError(f"there is a key named {name!r} already; revoke it, or take another name")
    secret = f"tsp_{secrets.token_urlsafe(32)}"
    _store(tx, name, secret, role)
    return secret


def revoke_key(tx: Transaction, name: str) -> None:
    revoked_at = func.coalesce(keys.c.revoked_at, tx.now)
    if not tx.run(update(keys).where(keys.c.name == name).values(revoked_at=revoked_at)):
        names = [key.name for key in all_keys(tx)]
        raise InputError(f"there is no key named {name!r}; {suggest(name, names)}")


def ensure_admin(tx: Transaction, from_environment: str | None) -> str | None:
    """Gives the secret of a first key, if one had to be made."""
    tx.lock("keys")
    known = all_keys(tx)
    if not from_environment:
        return None if known else create_key(tx, "first", "admin")
    if all(key.digest != digest_of(from_environment) for key in known):  # a revoked one stays so
        _store(tx, FROM_ENVIRONMENT, from_environment, "admin")
    return None


def _store(tx: Transaction, name: str, secret: str, role: Role) -> None:
    tx.insert(keys, _COLUMNS, [ApiKey(name, digest_of(secret), role, tx.now, None)], replace=True)
