import math
from functools import cache
from statistics import pstdev

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.handicaps import late_joiner
from tossup import HandicapRule, Handicaps, InputError


def scored(rule="steady", **players):
    """Each player has frags, or else a dict of totals."""
    handicaps = Handicaps(HandicapRule(**rule) if isinstance(rule, dict) else rule)
    for player, totals in players.items():
        handicaps.update(player, **totals if isinstance(totals, dict) else {"frags": totals})
    return handicaps


def with_z(*wanted, mean=19.4, deviation=2.1):
    """Eight scores with this mean and deviation, of which the first have these z-scores."""
    rest = 8 - len(wanted)
    middle = -sum(wanted) / rest
    off = math.sqrt((8 - sum(z**2 for z in wanted)) / rest - middle**2)
    zs = [*wanted, *[middle + off, middle - off] * (rest // 2)]
    return {f"p{at}": mean + deviation * z for at, z in enumerate(zs)}


def test_the_zscore_rule_uses_the_population_deviation():
    frags = with_z((23 - 19.4) / 2.1, 0)
    assert (frags["p0"], pstdev(frags.values())) == pytest.approx((23, 2.1))
    assert math.log(scored("zscore", **frags).scale("p1", "p0"), 1.2) == pytest.approx(
        1.714, abs=5e-4
    )


def test_the_zscore_rule_scales_by_the_gap_in_z():
    assert 40 * scored("zscore", **with_z(1.7, 0.8)).scale("p0", "p1") == pytest.approx(
        33.947, abs=1e-3
    )


@pytest.mark.parametrize("rule", ["zscore", "steady"])
def test_level_scores_oneself_and_the_world_are_not_scaled(rule):
    assert scored(rule, a=0.1, b=0.1, c=0.1).table()["a"] == {"b": 1, "c": 1}
    lopsided = scored(rule, a=20, b=0)
    assert lopsided.scale("b", "a") > 1
    assert [lopsided.scale(who, "a") for who in ("a", None, "lava")] == [1, 1, 1]
    assert Handicaps(rule).scale("a", "b") == 1


def test_the_default_grows_with_a_duels_lead_and_zscore_does_not():
    leads = (1, 5, 10, 50)
    assert [scored("zscore", a=lead, b=0).scale("b", "a") for lead in leads] == pytest.approx(
        [1.44] * 4
    )
    assert [scored(a=lead, b=0).scale("b", "a") for lead in leads] == pytest.approx(
        [1, 2**0.6, 2**1.6, 5]
    )


def exact_duel(ratio):
    """The better player's chance of reaching 20 first, and of doing so without loss."""

    @cache
    def point(own, other):
        board = scored(a={"frags": own, "deaths": other}, b={"frags": other, "deaths": own})
        odds = ratio * board.scale("a", "b") / board.scale("b", "a")
        return odds / (1 + odds)

    @cache
    def wins(own, other):
        if 20 in (own, other):
            return own == 20
        return point(own, other) * wins(own + 1, other) + (1 - point(own, other)) * wins(
            own, other + 1
        )

    return wins(0, 0), math.prod(point(own, 0) for own in range(20))


def test_the_better_player_wins_and_the_novice_scores(cli):
    slightly, (expert, shut_out) = exact_duel(1.5)[0], exact_duel(50)
    assert slightly >= 0.8 and expert >= 0.99 and shut_out <= 0.05
    for ratio, at, key, true in ((1.5, 0, "wins", slightly), (50, 1, "scores", 1 - shut_out)):
        words = ("--strengths", f"{ratio},1", "--rule", "steady", "--factor", 2, "--json")
        simulated = cli("handicap", "simulate", *words).json["results"][1]["players"][at]
        assert simulated[key] == pytest.approx(true, abs=0.02)


def test_a_late_joiner_does_not_pass_for_a_weak_player():
    assert (
        0.47
        <= late_joiner(HandicapRule(), 60)
        <= 0.53
        < 0.65
        < late_joiner(HandicapRule(name="zscore"), 30)
    )
    by_time = scored(
        a={"frags": 21, "minutes": 7},
        b={"frags": 21, "minutes": 7},
        late={"frags": 0, "minutes": 0},
    )
    assert by_time.scale("late", "a") == 1


@given(
    st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from("abcd")), max_size=40),
    st.sampled_from(["net", "frags", "per_death"]),
    st.sampled_from(["raw", "z"]),
)
def test_no_suicide_team_kill_or_reconnection_changes_a_scale(kills, measure, gaps):
    handicaps = Handicaps(HandicapRule(measure=measure, gaps=gaps, dead_zone=0))
    for player, team in zip("abcd", "xxyz", strict=True):
        handicaps.join(player, team=team)
    for pair in kills:
        handicaps.kill(*pair)
    before = handicaps.table()
    for killer in ("a", None, "b"):
        handicaps.kill(killer, "a")
    handicaps.leave("a")
    handicaps.join("a", team="x")
    assert handicaps.table()["a"] == pytest.approx(before["a"])
    assert before["a"]["b"] == 1 == pytest.approx(before["a"]["c"] * before["c"]["a"])


def test_by_the_scoreboard_too_joining_late_and_reconnecting_change_nothing():
    handicaps = scored(a=30, b=10)
    before = handicaps.scale("a", "b")
    handicaps.join("late")
    handicaps.leave("a")
    handicaps.join("a")
    handicaps.update("a", frags=0)
    assert handicaps.scale("a", "b") == before
    assert handicaps.scale("late", "a") == handicaps.scale("b", "late")


def test_under_the_zscore_rule_a_suicide_pays():
    honest, cheating = (
        scored("zscore", a=5, b=5, c=9),
        scored("zscore", a={"frags": 2, "suicides": 3}, b=5, c=9),
    )
    assert cheating.scale("a", "b") > honest.scale("a", "b")


A = {"frags": 12, "deaths": 3, "suicides": 0, "minutes": 4, "damage": 2000, "accuracy": 0.4}
B = {"frags": 1, "deaths": 2, "suicides": 1, "minutes": 1, "damage": 500, "accuracy": 0.1}


@pytest.mark.parametrize(
    ("keys", "scale"),
    [
        ({"step": 1}, 1.2**11),
        ({"step": 1, "suicides": "ignore"}, 1.2**10),
        ({"step": 1, "measure": "per_minute"}, 1.2**2),
        ({"step": 1, "measure": "per_death"}, 1.2**3.5),
        ({"step": 1, "measure": "net"}, 1.2**5),
        ({"gaps": "raw", "measure": "accuracy"}, 1.2**3),
        ({"gaps": "raw", "measure": "damage"}, 1.2**3),
        ({"step": 1, "dead_zone": 2, "curve": "root"}, 1.2**3),
        ({"step": 1, "dead_zone": 1, "curve": "linear"}, 3),
        ({"step": 1, "cap": 2}, 2),
        ({"dead_zone": 2}, 1),
    ],
)
def test_the_variations_combine(keys, scale):
    handicaps = scored({"name": "zscore", **keys}, a=A, b=B)
    assert (handicaps.scale("b", "a"), handicaps.scale("a", "b")) == pytest.approx(
        (scale, 1 / scale)
    )


def test_by_team_the_star_of_the_losing_team_is_helped():
    handicaps = scored({"by_team": True}, star=20, dud=0, x=15, y=15)
    for player, team in {"star": "red", "dud": "red", "x": "blue", "y": "blue"}.items():
        handicaps.join(player, team=team)
    assert (
        handicaps.scale("star", "x")
        == handicaps.scale("dud", "y")
        > 1
        == handicaps.scale("dud", "star")
    )


def test_a_start_from_ratings_fades():
    handicaps = Handicaps()
    handicaps.join("pro", skill=2300)
    handicaps.join("new", skill=1100)
    assert handicaps.scale("new", "pro") > 2
    for _ in range(10):
        handicaps.kill("pro", "new")
        handicaps.kill("new", "pro")
    assert handicaps.scale("new", "pro") == 1


@pytest.mark.parametrize(
    ("wrong", "said"),
    [
        (lambda: HandicapRule(name="zscor"), "did you mean 'zscore'"),
        (lambda: HandicapRule(factor=0.5), "factor"),
        (lambda: scored({"measure": "damage"}, a=1, b=2).table(), "needs each player's damage"),
        (lambda: scored(a=math.nan), "finite"),
        (lambda: scored(ada=1).kill("adda", "ada"), "did you mean 'ada'"),
    ],
)
def test_mistakes_are_named(wrong, said):
    with pytest.raises(InputError, match=said):
        wrong()
