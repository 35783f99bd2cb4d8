"""What each kind of evidence does to a rating."""

import math
import random
from datetime import UTC, datetime, timedelta

import pytest

from tossup import InputError, Played, RatingParameters, Ratings

RED, BLUE = list("abcd"), list("efgh")
START = datetime(2025, 1, 1, tzinfo=UTC)


def moved(change):
    return change.after - change.before


def with_kills(names, *kills, **more):
    return [Played(name, kills=n, **more) for name, n in zip(names, kills, strict=True)]


def test_a_beginner_starts_below_average_and_gains_with_experience():
    ratings = Ratings()
    beginner = ratings["a"]
    for _ in range(50):
        ratings.rate([RED, BLUE], ranks=[1, 1])
    assert beginner.skill < ratings["a"].skill < 1500
    assert ratings["a"].uncertainty < beginner.uncertainty
    assert "a" in ratings
    assert "stranger" not in ratings
    assert len(ratings) == 8


@pytest.mark.parametrize("kills", [(10, 10, 10, 10), (40, 2, 2, 2), (0, 30, 30, 30), (-3, 0, 1, 2)])
@pytest.mark.parametrize("scores", [None, (5, 5)])
def test_with_all_else_equal_a_winner_ends_above_a_loser(kills, scores):
    teams = [with_kills(RED, *kills), with_kills(BLUE, 20, 20, 20, 20)]
    won, drew, lost = (
        Ratings().rate(teams, ranks=ranks, scores=scores) for ranks in ([1, 2], [1, 1], [2, 1])
    )
    assert all(won[name].after > lost[name].after for name in RED)
    assert all(drew[name].after > lost[name].after for name in RED)


def test_a_wider_margin_moves_ratings_further():
    close, wide = (Ratings().rate([RED, BLUE], scores=[50, lost]) for lost in (49, 10))
    assert 0 < moved(close["a"]) < moved(wide["a"])


def after_routs(teams, rout, last):
    """The last of 13 matches, of which the first team won the other 12 by far."""
    ratings = Ratings()
    for day in range(12):
        ratings.rate(teams, scores=rout, started_at=START + timedelta(weeks=day))
    return ratings.rate(teams, scores=last, started_at=START + timedelta(weeks=12))


@pytest.mark.parametrize(
    ("teams", "rout"),
    [
        (["a", "e"], [13, 4]),
        ([RED, BLUE], [13, 4]),
        (["a", "b", "c", "e"], [13, 7, 4, 1]),
        ([["a", "b"], ["c", "d"], ["e", "f"]], [13, 5, 1]),
    ],
)
def test_a_favourites_narrow_win_earns_less_than_a_wide_one_but_costs_nothing(teams, rout):
    narrow, middling, wide = (
        after_routs(teams, rout, [13 - closeness * (13 - score) for score in rout])
        for closeness in (0.1, 0.5, 1.05)
    )
    assert 0 < moved(narrow["a"]) < moved(middling["a"]) < moved(wide["a"])
    assert 0 > moved(narrow["e"]) > moved(middling["e"]) > moved(wide["e"])
    assert sum(narrow["a"].causes.values()) == pytest.approx(moved(narrow["a"]))


def test_scores_that_contradict_the_result_are_ignored():
    forfeit = Ratings().rate([RED, BLUE], ranks=[1, 2], scores=[0, 50])
    assert forfeit["a"].after == Ratings().rate([RED, BLUE])["a"].after


def test_counts_set_teammates_apart():
    changes = Ratings().rate([with_kills(RED, 25, 12, 8, -2), with_kills(BLUE, 9, 9, 9, 9)])
    assert changes["a"].after > changes["b"].after > changes["c"].after > changes["d"].after


def test_the_same_counts_are_worth_more_against_stronger_opponents():
    ratings = Ratings()
    for _ in range(10):
        ratings.rate([BLUE, list("wxyz")])
    against = {
        name: ratings.rate([with_kills(own, 9, 9, 9, 9), with_kills(rivals, 9, 9, 9, 9)])[own[0]]
        for name, own, rivals in [("strong", RED, BLUE), ("weak", list("klmn"), list("wxyz"))]
    }
    assert against["strong"].after > against["weak"].after


def test_counts_are_taken_per_minute_played():
    late = [Played("a", kills=10, played_s=300), *with_kills("bcd", 10, 10, 10, played_s=600)]
    changes = Ratings().rate([late, with_kills(BLUE, 10, 10, 10, 10)], duration_s=600)
    assert changes["a"].causes["stats"] > 0 > changes["b"].causes["stats"]


def test_farming_kills_does_not_beat_playing_the_objective():
    ratings, rng = Ratings(), random.Random(0)
    for _ in range(20):
        others = [Played(str(n), kills=10, deaths=10) for n in rng.sample(range(24), 6)]
        objective, farmer = (
            Played("objective", kills=6, deaths=10),
            Played("farmer", kills=25, deaths=10),
        )
        ratings.rate([[objective, *others[:3]], [farmer, *others[3:]]])
    assert ratings["objective"].skill > ratings["farmer"].skill


@pytest.mark.parametrize(
    ("hero", "kills"), [("Medic", 4), ("medic:50%; gunner:50%", 10), ("medic:1; gunner:3", 13)]
)
def test_a_player_is_compared_with_the_mean_of_the_hero(hero, kills):
    ratings = Ratings()

    def team(names, first=("medic", 4)):
        own = Played(names[0], hero=first[0], kills=first[1])
        return [own, *with_kills(names[1:], 16, 16, 16, hero="gunner")]

    for number in range(100):
        names = [f"{number}{name}" for name in RED + BLUE]
        ratings.rate([team(names[:4]), team(names[4:])])
    changes = ratings.rate([team(RED, (hero, kills)), team(BLUE)])
    assert changes["a"].after == pytest.approx(changes["b"].after, abs=10)


@pytest.mark.parametrize(("winners", "losers", "sign"), [(9, 3, 1), (3, 9, -1)])
def test_a_stat_without_a_weight_counts_the_way_that_it_goes_with_winning(winners, losers, sign):
    ratings = Ratings()

    def team(names, *counts):
        return [Played(name, stats={"x": n}) for name, n in zip(names, counts, strict=True)]

    for _ in range(60):
        ratings.rate([team("12", winners, winners), team("34", losers, losers)])
    changes = ratings.rate([team("ab", 9, 3), team("cd", 6, 6)])
    assert sign * (changes["a"].after - changes["b"].after) > 20


def test_a_party_is_favoured_and_earns_less():
    party = [Played(name, party="friends") for name in RED]
    assert Ratings().predict([party, BLUE])[0] > 0.5
    assert Ratings().rate([party, BLUE])["a"].causes["party"] < 0


def test_the_advantage_of_a_side_is_learnt_for_its_map():
    ratings, sides = Ratings(), ["attack", "defence"]
    for number in range(300):
        teams = [RED, BLUE] if number % 2 else [BLUE, RED]
        ratings.rate(teams, map="Bunker", sides=sides)
    assert ratings.predict([RED, BLUE], map="BUNKER", sides=sides)[0] > 0.8
    assert ratings.predict([RED, BLUE], map="docks", sides=sides)[0] == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("ranks", [[1, 2], [2, 1]])
def test_a_quitter_loses_whatever_the_team_did_and_however_well_they_shot(ranks):
    team = [Played("a", kills=30, quit=True), *with_kills("bcd", 5, 5, 5)]
    changes = Ratings().rate([team, with_kills(BLUE, 5, 5, 5, 5)], ranks=ranks)
    assert moved(changes["a"]) < moved(Ratings().rate([BLUE, RED])["a"]) < 0


def test_those_left_short_handed_lose_far_less_and_their_opponents_gain_less():
    left = [Played("a", quit=True, played_s=20), *"bcd"]
    short, full = (Ratings().rate([BLUE, team], duration_s=600) for team in (left, RED))
    assert moved(full["b"]) / 3 < moved(short["b"])
    assert moved(short["e"]) < moved(full["e"])
    assert moved(short["e"]) - short["e"].causes["quit"] < moved(full["e"]) / 2


def test_a_team_that_walked_out_has_lost():
    changes = Ratings().rate([[Played(name, quit=True) for name in RED], BLUE])
    assert moved(changes["a"]) < 0 < changes["e"].causes["result"]


def test_in_a_free_for_all_quitting_costs_more_than_last_place_and_nobody_else_pays():
    stayed, left = (Ratings().rate([*"abc", Played("d", quit=quit)]) for quit in (False, True))
    assert left["d"].after < stayed["d"].after
    assert all(left[name].after > stayed[name].after for name in "abc")


def test_a_habit_of_quitting_lost_duels_sinks_only_the_quitter():
    ratings = Ratings()
    for _ in range(300):
        ratings.rate(["quitter", "honest"])
        ratings.rate(["honest", Played("quitter", quit=True)])
    assert 1300 < ratings["quitter"].skill < ratings["honest"].skill - 20 < 1700


def test_the_time_of_one_player_alone_is_not_taken_for_the_length_of_the_match():
    teams = [RED, [Played("e", played_s=30), *"fgh"]]
    guessed, known = (Ratings().rate(teams, duration_s=length)["a"] for length in (None, 480))
    assert guessed.after == pytest.approx(known.after)


def test_modes_inform_each_other():
    ratings = Ratings()
    ratings.rate(["a", "c"], ranks=[1, 1], mode="flag")
    before = ratings.rating("a", mode="flag").skill
    for number in range(10):
        ratings.rate(["a", str(number)], mode="Duel")
    duel, new = ratings.rating("a", mode="duel"), ratings.rating("a", mode="hill")
    assert duel.skill > new.skill > ratings["stranger"].skill + 200
    assert duel.uncertainty < new.uncertainty < ratings["stranger"].uncertainty
    assert ratings.rating("a", mode="flag").skill > before + 150
    assert [rating.player for rating in ratings.leaderboard(mode="flag")] == ["a", "c"]


def test_time_away_brings_uncertainty_and_rust_that_wears_off():
    ratings = Ratings()
    for _ in range(30):
        ratings.rate(["a", "b"], ranks=[1, 1], started_at=START)
    later = START + timedelta(days=180)
    now, away = ratings["a"], ratings.rating("a", at=later)
    assert away.skill < now.skill - 10
    assert now.uncertainty < away.uncertainty <= ratings["stranger"].uncertainty
    first, second = (ratings.rate(["a", "b"], started_at=later)["a"] for _ in range(2))
    assert first.causes["rust"] < 0 < second.causes["rust"]


def test_a_smurf_is_found_in_three_matches():
    def after_three(parameters):
        ratings = Ratings(parameters)
        for _ in range(40):
            ratings.rate([with_kills(RED, 9, 9, 9, 9), with_kills(BLUE, 9, 9, 9, 9)], ranks=[1, 1])
        for _ in range(3):
            ratings.rate([with_kills("xbcd", 30, 9, 9, 9), with_kills(BLUE, 7, 7, 7, 7)])
        return ratings["x"].skill

    assert after_three(None) > 2000
    assert after_three(None) > after_three(RatingParameters(old_hands=0)) + 50


def test_the_leaderboard_puts_a_proven_player_above_a_lucky_one():
    ratings = Ratings()
    for number in range(60):
        ratings.rate(["steady", "other"], ranks=[1, 2] if number % 2 else [2, 1])
    ratings.rate(["lucky", "other"])
    assert ratings["lucky"].skill > ratings["steady"].skill
    assert ratings.leaderboard()[-1].player == "lucky"


def test_a_date_is_its_midnight():
    assert Ratings().rate(["a", "b"], started_at=START.date())["a"].started_at == START


def test_an_argument_of_the_wrong_kind_is_named():
    with pytest.raises(InputError, match="hero of 'a' must be text"):
        Played("a", hero={"medic": 70})
    with pytest.raises(InputError, match="what load_parameters gives"):
        Ratings("fitted.toml")


def test_a_200_point_favourite_wins_three_duels_in_four():
    sure = Ratings(RatingParameters(spread=1))
    assert sure.predict(["a", "b"], guesses={"a": 1700, "b": 1500})[0] == pytest.approx(
        0.75, abs=1e-4
    )


@pytest.mark.parametrize(
    ("teams", "options", "message"),
    [
        ([RED], {}, "two teams or more"),
        ([RED, []], {}, "team 2 has no players"),
        ([RED, ["a"]], {}, "'a' is in the match twice"),
        ("ab", {}, "list of lists"),
        ([[1], [2]], {}, "must be text"),
        ([RED, BLUE], {"ranks": [1]}, "one value for each of the 2 teams"),
        ([RED, BLUE], {"scores": [1, math.nan]}, "must be finite"),
        ([RED, BLUE], {"ranks": [True, False]}, "not True or False"),
        ([RED, BLUE], {"duration_s": -1}, "duration_s"),
        ([RED, BLUE], {"started_at": 1.7e11}, "Unix seconds"),
    ],
)
def test_a_bad_match_is_refused_and_changes_nothing(teams, options, message):
    ratings = Ratings()
    with pytest.raises(InputError, match=message):
        ratings.rate(teams, **options)
    assert not len(ratings)
