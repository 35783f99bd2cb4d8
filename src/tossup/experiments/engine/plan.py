"""A switchback experiment as it is planned: all that must be fixed before anyone looks."""

import hashlib
import re
from datetime import UTC, datetime
from typing import Any, Literal, Self, TypeAlias, get_args

from pydantic import AwareDatetime, Field, field_validator, model_validator

from tossup.core.history import STOP_S
from tossup.core.playlist import Playlist, Skill
from tossup.core.settings import Document
from tossup.core.text import plain_name

MAX_BLOCKS = 2400  # 100 days of hourly blocks; the randomization test's memory grows with it
FEWEST_BLOCKS = 24  # fewer leave too few degrees of freedom after the lags and the seasonality

Arm: TypeAlias = Literal["A", "B"]
Outcome: TypeAlias = Literal["quit", "stop", "stops_per_hour", "wait_s", "gave_up", "matches"]
ARMS: tuple[Arm, ...] = get_args(Arm)


def draw_schedule(seed: int, blocks: int) -> str:
    """A fair coin for each block. Stored plans are checked against it, so it must never change."""
    digests = (hashlib.sha256(f"{seed} {block}".encode()).digest() for block in range(blocks))
    return "".join(ARMS[digest[0] & 1] for digest in digests)


class Plan(Document):
    """The keys of a plan's file. `deciles` holds the nine skills that separate the deciles."""

    name: str
    outcome: Outcome
    start: AwareDatetime
    block_s: float = Field(ge=1, le=86_400)
    washout_s: float = Field(ge=0)
    stop_s: float = Field(default=STOP_S, gt=0, le=30 * 86_400)
    deciles: tuple[Skill, ...] = Field(min_length=9, max_length=9)
    seed: int = Field(ge=0, lt=1 << 53)
    schedule: str = Field(min_length=FEWEST_BLOCKS, max_length=MAX_BLOCKS)
    a: Playlist
    b: Playlist

    @field_validator("name")
    @classmethod
    def _fits_in_a_route(cls, given: str) -> str:
        if not re.fullmatch("[A-Za-z0-9][A-Za-z0-9._-]{0,63}", given):
            raise ValueError(
                "use up to 64 letters from A to Z, digits and hyphens, such as trial-2"
            )
        return given

    @field_validator("schedule", mode="before")
    @classmethod
    def _join_lines(cls, given: Any) -> Any:
        return "".join(given.split()) if isinstance(given, str) else given

    @field_validator("start")
    @classmethod
    def _in_utc(cls, given: datetime) -> datetime:
        if not 1971 <= given.year <= 2200:
            raise ValueError("the year must be from 1971 to 2200")
        return given.astimezone(UTC)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.schedule != draw_schedule(self.seed, len(self.schedule)):
            raise ValueError("the schedule is not the one that its seed draws; plan it again")
        if self.washout_s > self.block_s / 2:
            raise ValueError("the wash-out may take half a block at most")
        if list(self.deciles) != sorted(self.deciles):
            raise ValueError("deciles must be in rising order")
        if self.a.name != self.b.name:
            raise ValueError("a and b are versions of one playlist, so they need the same name")
        if len({plain_name(one.mode or one.name) for one in (self.a, self.b)}) > 1:
            raise ValueError("a and b need the same mode, or they would not share their ratings")
        return self

    @property
    def starts_at(self) -> float:
        return self.start.timestamp()

    @property
    def ends_at(self) -> float:
        return self.starts_at + len(self.schedule) * self.block_s

    def block_at(self, time: float) -> int:
        return int((time - self.starts_at) // self.block_s)

    def arm_at(self, time: float) -> Arm | None:
        if not self.starts_at <= time < self.ends_at:
            return None
        return "A" if self.schedule[self.block_at(time)] == "A" else "B"

    def version(self, arm: Arm | None) -> Playlist:
        return self.b if arm == "B" else self.a
