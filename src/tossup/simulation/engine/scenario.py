"""A scenario: who plays a game, when, and what makes them leave. See docs/reference/scenarios.md.

Field names and their order are stored: they are TOML keys, and part of a checkpoint's hashes.
"""

from datetime import date
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import Field, model_validator

from tossup.core.curves import Points
from tossup.core.errors import InputError, suggest
from tossup.core.history import DAY_S
from tossup.core.settings import Document, Section
from tossup.experiments.engine.plan import Plan

MAX_POPULATION = 2_000_000
MAX_DAYS = 366
MAX_PLAYER_DAYS = 5_000_000
MAX_REGIONS = 30

_RUN_OFF_S = 7200  # long enough for the last block's tickets to be matched and played

Share: TypeAlias = Annotated[float, Field(ge=0, le=1)]
Amount: TypeAlias = Annotated[float, Field(ge=0, le=10_000)]
RatingSystem: TypeAlias = Literal["mettle", "classic", "elo", "true"]


class ScenarioRegion(Section):
    name: str = Field(pattern=r"^[a-z0-9][a-z0-9_-]{0,39}$")
    share: float = Field(default=1.0, gt=0, le=MAX_POPULATION)
    utc_offset: float = Field(default=0.0, ge=-12, le=14)
    latitude: float = Field(default=50.0, ge=-90, le=90)
    longitude: float = Field(default=8.0, ge=-180, le=180)
    radius_km: Amount = 600.0
    server: bool = True
    pings: dict[str, Amount] = Field(default={}, max_length=MAX_REGIONS)


class Arrivals(Section):
    daily_chance: float = Field(default=0.5, gt=0, le=1)
    peak_hour: float = Field(default=20.0, ge=0, le=24)
    peak_ratio: float = Field(default=13.0, ge=1, le=1000)
    rush: Share = 0.0


class ScenarioSkill(Section):
    spread: Amount = 250.0
    newcomers: Share = 0.1
    newcomer_gap: Amount = 120.0
    old_hands: Share = 0.05


class ScenarioParties(Section):
    sizes: tuple[Amount, ...] = Field(default=(0.55, 0.24, 0.09, 0.12), min_length=1, max_length=16)
    bonus: Amount = 10.0
    stacks: int = Field(default=0, ge=0)
    stack_size: int = Field(default=4, ge=2, le=16)

    @model_validator(mode="after")
    def _need_a_size(self) -> Self:
        if not any(self.sizes):
            raise ValueError("sizes must have a share above 0")
        return self


class TimeToAbandon(Section):
    median_s: float = Field(default=240.0, gt=0, le=1e9)
    retry: float = Field(default=0.5, ge=0, le=0.99)


class Reaction(Section):
    """The probability of a quit or a stop after an even match, and what each factor adds."""

    base: Share
    team_gap: Points | None = None
    personal_gap: Points | None = None
    party_gap: Points | None = None
    ping: Points | None = None
    wait: Points | None = None
    losing_streak: Points | None = None

    @model_validator(mode="after")
    def _check_probabilities(self) -> Self:
        for factor, points in self.curves().items():
            if any(abs(added) > 1 for _, added in points):
                raise ValueError(f"{factor}: write probabilities from -1 to 1, such as 0.05 for 5%")
        return self

    def curves(self) -> dict[str, Points]:
        return {name: points for name, points in self if isinstance(points, tuple)}


class Quit(Reaction):
    base: Share = 0.03


class Stop(Reaction):
    base: float = Field(default=0.18, ge=0.01, le=1)
    for_good: Share = 0.05


class ScenarioRating(Section):
    system: RatingSystem = "mettle"
    alongside: tuple[RatingSystem, ...] = ("elo",)
    past_matches: int = Field(default=20, ge=0, le=200)


class Passes(Section):
    interval_s: float = Field(default=5.0, ge=0.1, le=600)
    effort: float = Field(default=0.03, gt=0, le=1000)


class Scenario(Document):
    name: str = Field(min_length=1)
    players: int = Field(ge=2, le=MAX_POPULATION)
    days: float = Field(default=7.0, gt=0, le=MAX_DAYS)
    start: date = Field(default=date(2026, 1, 5), ge=date(1971, 1, 1), le=date(2200, 1, 1))
    match_s: float = Field(default=540.0, ge=120, le=14_400)
    regions: tuple[ScenarioRegion, ...] = Field(
        default=(ScenarioRegion(name="home"),), min_length=1, max_length=MAX_REGIONS
    )
    arrivals: Arrivals = Arrivals()
    skill: ScenarioSkill = ScenarioSkill()
    parties: ScenarioParties = ScenarioParties()
    patience: TimeToAbandon = TimeToAbandon()
    quit: Quit = Quit()
    stop: Stop = Stop()
    rating: ScenarioRating = ScenarioRating()
    passes: Passes = Passes()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len({region.name for region in self.regions}) < len(self.regions):
            raise ValueError("regions: two have the same name")
        if not any(region.server for region in self.regions):
            raise ValueError("regions: at least one needs a server")
        servers = [region.name for region in self.regions if region.server]
        for name in (name for region in self.regions for name in region.pings):
            if name not in servers:
                raise ValueError(
                    f"regions: pings names no server in {name!r}; {suggest(name, servers)}"
                )
        if self.parties.stacks * self.parties.stack_size > self.players:
            raise ValueError("parties.stacks: they hold more players than the scenario has")
        if self.players * self.days > MAX_PLAYER_DAYS:
            raise ValueError(f"players times days is {MAX_PLAYER_DAYS:,} at most; lower one")
        return self


def covering(scenario: Scenario, plan: Plan) -> Scenario:
    """From the plan's first midnight until its last stops are known."""
    midnight = plan.starts_at // DAY_S * DAY_S
    days = (plan.ends_at + plan.stop_s + _RUN_OFF_S - midnight) / DAY_S
    return resized(scenario, days=days).model_copy(update={"start": plan.start.date()})


def resized(
    scenario: Scenario,
    *,
    players: int | None = None,
    days: float | None = None,
    interval_s: float | None = None,
    effort: float | None = None,
) -> Scenario:
    """The scenario with whichever of these are given. Stacks keep their share of the players."""
    keys = scenario.model_dump()
    for table, given in (
        (keys, {"players": players, "days": days}),
        (keys["passes"], {"interval_s": interval_s, "effort": effort}),
    ):
        table.update({key: value for key, value in given.items() if value is not None})
    share = max(keys["players"], 0) / scenario.players
    keys["parties"]["stacks"] = round(scenario.parties.stacks * share)
    try:
        return Scenario(**keys)
    except InputError as error:
        raise InputError(f"the scenario, as the options change it: {error}") from None
