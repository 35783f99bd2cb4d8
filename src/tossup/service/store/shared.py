"""The small documents that replicas share, by name."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic_core import from_json
from sqlalchemy import select

from tossup.service.store.schema import state
from tossup.service.store.transaction import Transaction, as_json


def get(tx: Transaction, name: str) -> Any:
    return from_json(tx.value(select(state.c.document).where(state.c.name == name)) or "null")


def get_many(tx: Transaction, names: Iterable[str]) -> dict[str, Any]:
    found = tx.rows(select(state.c.name, state.c.document).where(tx.among(state.c.name, names)))
    return {name: from_json(document) for name, document in found}


def put(tx: Transaction, documents: Mapping[str, Any]) -> None:
    rows = [{"name": name, "document": as_json(documents[name])} for name in sorted(documents)]
    tx.insert(state, rows, replace=True)
