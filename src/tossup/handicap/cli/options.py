"""The options that make up a rule."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeAlias

import typer

import tossup

Rule: TypeAlias = Annotated[
    str | None, typer.Option(metavar="NAME", help="steady (the default) or zscore.")
]
Factor: TypeAlias = Annotated[
    float | None,
    typer.Option(
        metavar="X", help="The one knob; 1 is no handicap. [default: 2, or 1.2 for zscore]"
    ),
]
Measure: TypeAlias = Annotated[
    Literal["frags", "net", "per_minute", "per_death", "accuracy", "damage"] | None,
    typer.Option(help="What a player's standing goes by."),
]
Gaps: TypeAlias = Annotated[
    Literal["raw", "z"] | None, typer.Option(help="Gaps in the measure itself, or in its z-score.")
]
Step: TypeAlias = Annotated[
    float | None, typer.Option(metavar="N", help="The raw gap that multiplies by the factor once.")
]
Suicides: TypeAlias = Annotated[
    Literal["ignore", "count"] | None, typer.Option(help="Whether suicides lower a standing.")
]
Latecomers: TypeAlias = Annotated[
    Literal["credit", "zero"] | None, typer.Option(help="Whether they start as average, or from 0.")
]
DeadZone: TypeAlias = Annotated[
    float | None, typer.Option(metavar="STEPS", help="This much of a gap is not handicapped.")
]
Curve: TypeAlias = Annotated[
    Literal["exponential", "linear", "root"] | None, typer.Option(help="How the scale grows.")
]
Cap: TypeAlias = Annotated[
    float | None,
    typer.Option(metavar="X", help="The most that damage is multiplied or divided by."),
]


def rule_of(keys: Mapping[str, Any]) -> tossup.HandicapRule:
    """An option that was not given is None, and leaves the rule's own value."""
    return tossup.HandicapRule(**keys)
