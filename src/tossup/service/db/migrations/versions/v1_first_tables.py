"""The first tables."""

from typing import Any

from alembic import op
from sqlalchemy import BigInteger, Column, Double, Integer, Text, text

revision = "1"
down_revision = None

Name = Text().with_variant(Text(collation="C"), "postgresql")
Serial = BigInteger().with_variant(Integer, "sqlite")


def upgrade() -> None:
    _table(
        "tickets",
        key={"id": Name},
        needed={
            "status": Text,
            "request": Text,
            "playlists": Text,
            "queued_ms": BigInteger,
            "failures": Integer,
        },
        optional={"ratings": Text, "ended_at": Double, "match_id": Text, "cause": Text},
    )
    _table(
        "queue",
        key={"id": Name},
        needed={"playlists": Text, "expires_at": Double, "not_before": Double},
        optional={"blocker": Text, "reason": Text, "matches_at": Double, "never": Integer},
        rowid=False,
    )
    _table("holds", key={"player": Name}, needed={"ticket": Text}, rowid=False)
    _table(
        "matches",
        key={"id": Name},
        needed={"status": Name, "document": Text},
        optional={"due_at": Double, "backfill_until": Double},
    )
    _table(
        "results",
        key={"number": Serial},
        needed={
            "match_id": Name,
            "played_ms": BigInteger,
            "voided": Integer,
            "digest": Text,
            "document": Text,
            "changes": Text,
        },
    )
    _table("appearances", key={"player": Name, "result": BigInteger}, needed={}, rowid=False)
    _table("ratings", key={"generation": Integer, "name": Name}, needed={"page": Text})
    _table(
        "events",
        key={"number": Serial},
        needed={"type": Text, "at": Double, "tickets": Text},
        optional={"match_id": Text, "reason": Text},
    )
    _table(
        "api_keys",
        key={"name": Name},
        needed={"digest": Text, "role": Text, "created_at": Double},
        optional={"revoked_at": Double},
    )
    _table("state", key={"name": Name}, needed={"document": Text})

    op.create_index("tickets_in_order", "tickets", ["queued_ms", "id"])
    op.create_index("results_by_match", "results", ["match_id"], unique=True)
    op.create_index("results_in_order", "results", ["played_ms", "number"])
    for name, columns in {"due": ["status", "due_at"], "backfill": ["backfill_until"]}.items():
        known = text(f"{columns[-1]} IS NOT NULL")
        op.create_index(
            f"matches_by_{name}", "matches", columns, sqlite_where=known, postgresql_where=known
        )


def _table(
    table: str,
    key: dict[str, Any],
    needed: dict[str, Any],
    optional: dict[str, Any] | None = None,
    rowid: bool = True,
) -> None:
    op.create_table(
        table,
        *(Column(name, kind, primary_key=True, autoincrement=False) for name, kind in key.items()),
        *(Column(name, kind, nullable=False) for name, kind in needed.items()),
        *(Column(name, kind) for name, kind in (optional or {}).items()),
        sqlite_with_rowid=rowid,
    )
