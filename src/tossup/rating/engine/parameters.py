"""The parameters of the rating models. Points are on the rating scale."""

from collections.abc import Mapping
from typing import Annotated, Any, Self, TypeAlias

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from tossup.core.curves import Points
from tossup.core.errors import suggest
from tossup.core.history import COUNTS, STAT, label
from tossup.core.settings import Document, Section
from tossup.rating.engine.records import LUCK

MAX_POINTS = 10_000.0  # far beyond any real gap in skill
UNKNOWN_STAT_WEIGHT = 0.5  # half that of kills, at most

Amount: TypeAlias = Annotated[float, Field(ge=0, le=MAX_POINTS)]
Positive: TypeAlias = Annotated[float, Field(ge=0.01, le=MAX_POINTS)]
Offset: TypeAlias = Annotated[float, Field(ge=-MAX_POINTS, le=MAX_POINTS)]
Ratio: TypeAlias = Annotated[float, Field(ge=0.01, le=100)]


def _check_stats(given: Mapping[str, float]) -> Mapping[str, float]:
    for name in given:
        if name not in COUNTS and not name.startswith(STAT):
            raise ValueError(f"{name!r} is not a stat; {suggest(name, [*COUNTS, STAT + name])}")
    return given


def _by_label(given: Any) -> Any:
    if not isinstance(given, Mapping):
        return given
    if len(labelled := {label(str(key)): value for key, value in given.items()}) < len(given):
        raise ValueError("two names differ only in letter case or spacing")
    return labelled


def _check_bonus(points: Points) -> Points:
    if any(abs(bonus) > MAX_POINTS for _, bonus in points):
        raise ValueError(f"a bonus is {MAX_POINTS:g} points at most")
    return points


_LABELS = BeforeValidator(_by_label)
ByStat: TypeAlias = Annotated[Mapping[str, Offset], _LABELS, AfterValidator(_check_stats)]


class ModeParameters(Section):
    """What may differ from mode to mode. Whatever a mode leaves out has the shared value."""

    spread: Annotated[float, Field(ge=1, le=MAX_POINTS)] = 250.0
    drift_per_match: Amount = 8.0
    drift_per_day: Amount = 8.0
    team_luck: Amount = 80.0
    empty_seat: Amount = 900.0
    extra_player: Amount = 900.0
    margin_scale: Ratio = 1.1
    margin_noise: Ratio = 1.0
    stats_scale: Ratio = 1.3
    stats_noise: Ratio = 0.9
    style_spread: Amount = 160.0
    team_stats_scale: Ratio = 1.0
    team_stats_noise: Ratio = 1.5
    weights: ByStat = Field(default={"kills": 1.0, "deaths": -0.7, "assists": 0.4})


class EloParameters(Section):
    k: Positive = 24.0


class ClassicParameters(Section):
    """The defaults are those that the model was published with, put on our scale."""

    spread: Positive = 2 * LUCK
    drift_per_match: Amount = 2 * LUCK / 100
    draw_chance: Annotated[float, Field(ge=0.0001, le=0.99)] = 0.1


class RatingParameters(Document, ModeParameters):
    """The keys of a parameters file, which docs/reference/rating-parameters.md explains."""

    mode_overlap: Annotated[float, Field(ge=0.01, le=0.999)] = 0.85
    newcomer_gap: Offset = 120.0
    newcomer_matches: Positive = 15.0
    old_hands: Annotated[float, Field(ge=0, le=0.5)] = 0.02
    rust: Offset = 30.0
    quit_penalty: Amount = 60.0
    side_spread: Amount = 30.0
    party_bonus: Annotated[Points, AfterValidator(_check_bonus)] = (
        (1, 0),
        (2, 10),
        (4, 30),
        (8, 80),
    )
    modes: Annotated[Mapping[str, ModeParameters], _LABELS] = {}
    sides: Annotated[Mapping[str, Annotated[Mapping[str, Offset], _LABELS]], _LABELS] = {}
    heroes: Annotated[Mapping[str, Annotated[Mapping[str, ByStat], _LABELS]], _LABELS] = {}
    elo: EloParameters = EloParameters()
    classic: ClassicParameters = ClassicParameters()

    @model_validator(mode="after")
    def _keep_default_weights(self) -> Self:
        object.__setattr__(self, "weights", {**ModeParameters().weights, **self.weights})
        return self


def in_mode(parameters: RatingParameters, mode: str | None) -> dict[str, Any]:
    """Every setting as it applies in one mode."""
    own = parameters.modes.get(mode or "")
    given = {key: getattr(own, key) for key in own.model_fields_set} if own else {}
    weights = {**parameters.weights, **given.get("weights", {})}
    return vars(parameters) | given | {"weights": weights}


def as_document(parameters: RatingParameters) -> dict[str, Any]:
    """Plain data, with every shared value written out so that new defaults change nothing."""
    modes = {name: mode.model_dump(exclude_unset=True) for name, mode in parameters.modes.items()}
    return {"format": parameters.format} | parameters.model_dump(mode="json") | {"modes": modes}
