"""Parameters that several routes take."""

from typing import Annotated, TypeAlias

from fastapi import Path, Query

from tossup.service.bodies.fields import MAX_NAME, NAME_PATTERN

LONGEST_POLL_S = 60

Id: TypeAlias = Annotated[
    str, Path(alias="id", min_length=1, max_length=MAX_NAME, pattern=NAME_PATTERN)
]
Wait: TypeAlias = Annotated[
    float,
    Query(
        ge=0,
        allow_inf_nan=False,
        description=f"Seconds to wait for news; {LONGEST_POLL_S} at most count.",
    ),
]
