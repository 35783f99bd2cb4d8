import pytest

from tests.conftest import sized
from tossup.simulation.files.scenarios import load_scenario

TRUTH = """
players = 1500
match_s = 400
regions = [
  { name = "eu", share = 0.8, utc_offset = 2 },
  { name = "island", share = 0.2, utc_offset = -6, server = false, pings = { eu = 150 } },
]
arrivals = { daily_chance = 0.6, peak_ratio = 5 }
skill = { spread = 300, newcomers = 0 }
parties = { sizes = [0.7, 0.3], bonus = 0 }
patience = { median_s = 200, retry = 0.3 }
quit = { base = 0.04, personal_gap = [[100, 0], [500, 0.3]] }
rating = { system = "true", alongside = [], past_matches = 0 }
passes = { interval_s = 60 }
"""


def test_a_fitted_scenario_is_near_the_one_that_made_the_history(cli, write, tmp_path):
    playlist, history = write("team_size = 2", "pairs.toml"), tmp_path / "past.csv"
    truth = "--scenario", write(TRUTH, "truth.toml"), "--days", sized(2.5, 4)
    cli("simulate", "--playlist", playlist, *truth, "-o", history)
    done = cli("scenarios", "--history", history, "--tickets", tmp_path / "past.tickets.csv")
    fitted = load_scenario(write(done.out, "fitted.toml"))
    home, far = fitted.regions
    assert (home.name, far.name, far.server) == ("eu", "far-from-eu", False)
    assert (home.utc_offset, far.utc_offset) == pytest.approx((2, -6), abs=1)
    arrivals, quits = fitted.arrivals, fitted.quit
    for found, true in (
        (fitted.players, 1500),
        (arrivals.daily_chance, 0.6),
        (far.share, 0.2),
        (far.pings["eu"], 150),
        (fitted.match_s, 400),
        (fitted.skill.spread, 300),
        (fitted.parties.sizes[1], 0.3),
        (fitted.patience.median_s, 200),
        (quits.base, 0.04),
    ):
        assert found == pytest.approx(true, rel=0.25)
    assert 4 < arrivals.peak_ratio < 9  # a history misses those who found nobody at night
    assert quits.personal_gap[-1][1] > 0.2 and fitted.stop.curves() == {}


def test_a_history_without_times_cannot_be_fitted(cli, write):
    history = write("match_id,player,team,rank\n1,a,1,1\n1,b,2,2\n")
    assert "started_at" in cli("scenarios", "--history", history).err
