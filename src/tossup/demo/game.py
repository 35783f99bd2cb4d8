"""The demo's game: its players, its playlists, and the experiment that is under way."""

from datetime import UTC, datetime, timedelta

from tossup.core.history import DAY_S, STOP_S
from tossup.core.playlist import Playlist
from tossup.datasets.playlists import load_playlist
from tossup.experiments.engine.plan import Plan
from tossup.experiments.workflow import PlanRequest, plan_experiment
from tossup.simulation.engine.scenario import Scenario, resized
from tossup.simulation.files.scenarios import load_scenario

PLAYLISTS = ("4v4", "duel")

_PLAYERS, _WHOLE_DAYS, _PLANNED_DAYS = 1000, 3, 7


def scenario_until(now: float) -> Scenario:
    """It ends a little earlier, so that its last matches are over."""
    start = datetime.fromtimestamp(now, UTC).date() - timedelta(_WHOLE_DAYS)
    days = _WHOLE_DAYS + (now % DAY_S - 900) / DAY_S
    scenario = resized(load_scenario("community"), players=_PLAYERS, days=days, interval_s=30)
    return scenario.model_copy(update={"start": start})


def plan_for(scenario: Scenario, seed: int) -> Plan:
    """A takes any team gap. B is the preset, which makes players wait for a fairer match."""
    careful = load_playlist(PLAYLISTS[0])
    keys = careful.model_dump(exclude_unset=True)
    keys["limits"] |= {"team_gap": 400, "personal_gap": 1000}
    keys["costs"] |= {"team_gap": [[0, 0], [400, 0.001]]}
    request = PlanRequest(
        name="closer-teams",
        a=Playlist(**keys),
        b=careful,
        outcome="quit",
        start=datetime.combine(scenario.start, datetime.min.time(), UTC),
        block_s=3600,
        washout_s=300,
        stop_s=STOP_S,
        seed=seed,
        days=_PLANNED_DAYS,
    )
    return plan_experiment(request, None, lambda _: None).plan
