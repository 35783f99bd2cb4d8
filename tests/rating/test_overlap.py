"""A resumed replay counts every match exactly once, or refuses."""

import json
import random
from collections import Counter
from datetime import datetime, timedelta
from typing import NamedTuple

import pytest

import tossup.cli
from tossup.rating.engine.ratings import model_of


class Match(NamedTuple):
    number: int
    players: tuple[str, ...]  # in finishing order


def season(count, cast=12, size=3):
    rng = random.Random(count)
    names = [f"p{n}" for n in range(cast)]
    return [Match(number, tuple(rng.sample(names, size))) for number in range(count)]


def table(matches, ids="own", times="exact"):
    """Three matches are played a day."""
    lines = ["match_id,player,rank" + (",started_at" if times else "")]
    for row, (number, players) in enumerate(matches, 1):
        start = datetime(2026, 3, 1, 19) + timedelta(number // 3, minutes=20 * (number % 3))
        time = {"exact": f",{start}", "dates": f",{start.date()}", None: ""}[times]
        match_id = {"own": f"m{number}", "rows": row, "other": f"g-{number}"}[ids]
        lines += [f"{match_id},{player},{rank}{time}" for rank, player in enumerate(players, 1)]
    return "\n".join(lines) + "\n"


@pytest.fixture
def replay(cli, write, tmp_path):
    """Each call goes on from the last one, unless it is `afresh`."""
    saved = tmp_path / "saved.json"

    def run(text, *more, afresh=False):
        saving = [] if afresh else ["--save", saved, *["--resume", saved] * saved.exists()]
        return cli("ratings", "replay", write(text), "--json", *saving, *more)

    return run


@pytest.fixture
def as_format_1(tmp_path):
    def rewrite(last):
        document = json.loads((path := tmp_path / "saved.json").read_text())
        last_match = {"id": document["last_id"], "players": sorted(last.players)}
        for key in ("display_names", "unlisted", "last_id", "fingerprints"):
            del document[key]
        path.write_text(json.dumps(document | {"format": 1, "last_match": last_match}))

    return rewrite


def games(done):
    return {row["player"]: row["games"] for row in done.json["leaderboard"]}


def games_in(matches):
    return Counter(player for match in matches for player in match.players)


ALL = [*season(30)[:14], Match(14, ("late", "p1", "p2")), *season(30)[15:]]
RATED = [match for match in ALL[:20] if match.number not in (0, 14)]
EVERY_TIME = pytest.mark.parametrize("times", ["exact", "dates", None])
EVERY_ID = pytest.mark.parametrize("ids", ["own", "rows"])


@EVERY_TIME
@EVERY_ID
def test_a_grown_file_with_late_matches_equals_one_replay(replay, ids, times, tmp_path):
    replay(table(RATED, ids, times))
    options = "--player", "late", "--predictions", tmp_path / "out.csv"
    whole = replay(text := table(ALL, ids, times), *options, afresh=True).json
    every_line = (tmp_path / "out.csv").read_text().splitlines()
    assert replay(text, *options).json == whole | {"matches": 12}
    lines = (tmp_path / "out.csv").read_text().splitlines()
    assert lines == every_line[:4] + every_line[43:46] + every_line[61:]
    assert replay(text).json["matches"] == 0


@EVERY_TIME
@EVERY_ID
@pytest.mark.parametrize("second", [[ALL[14], *ALL[20:]], ALL[10:]], ids=["new", "overlapping"])
def test_a_part_of_the_history_adds_what_is_new(replay, ids, times, second):
    replay(table(RATED, ids, times))
    assert games(replay(table(second, ids, times))) == games_in(ALL[1:])
    whole = table(ALL, ids, times)
    assert replay(whole).json["leaderboard"] == replay(whole, afresh=True).json["leaderboard"]


@EVERY_TIME
def test_rematches_that_end_alike_all_count(replay, times):
    duels = [Match(number, ("a", "b")) for number in range(8)]
    for part in (duels[:1], duels[1:2], duels[2:5], duels[3:]):
        done = replay(table(part, "own", times))
    assert games(done) == {"a": 8, "b": 8}


@pytest.mark.parametrize("times", ["exact", "dates"])
def test_an_export_with_other_ids_is_recognised(replay, times):
    replay(table(RATED, "own", times))
    assert games(replay(table(ALL[10:], "other", times))) == games_in(ALL[1:])


def test_ids_that_restart_each_night_lose_no_night(replay):
    duels = [Match(number, ("a", "b")) for number in range(15)]
    for night in range(0, 12, 3):
        replay(table(duels[night : night + 3], "rows", "dates"))
    assert games(replay(table(duels[3:], "rows", "dates"))) == {"a": 15, "b": 15}


def test_a_rematch_amid_new_matches_counts_without_times_or_ids(replay):
    replay(table(RATED, "rows", None))
    night = [*ALL[20:25], RATED[5], *ALL[25:]]
    assert games(replay(table(night, "rows", None))) == games_in(RATED + night)


def test_what_may_be_a_rematch_or_an_overlap_is_refused_until_told(replay):
    replay(table(RATED, "rows", None))
    night = table([RATED[-1], *ALL[20:]], "rows", None)
    assert "add --all-new" in replay(night).err
    assert games(replay(night, "--all-new")) == games_in([*RATED, RATED[-1], *ALL[20:]])


@pytest.mark.parametrize("times", ["exact", "dates"])
@EVERY_ID
@pytest.mark.parametrize("players", [ALL[5].players[::-1], ("typo", *ALL[5].players[1:])])
def test_a_corrected_match_replaces_the_old_one(replay, ids, times, players):
    replay(table([*ALL[:5], Match(5, players), *ALL[6:20]], ids, times))
    whole = table(ALL, ids, times)
    assert replay(whole).json["leaderboard"] == replay(whole, afresh=True).json["leaderboard"]


def test_a_correction_that_cannot_be_taken_in_is_pointed_out(replay):
    replay(table(ALL[:20]))
    done = replay(table([Match(19, ALL[19].players[::-1]), *ALL[20:]]))
    assert "kept the old result of 1 match" in done.err
    assert games(done) == games_in(ALL)


@EVERY_TIME
@pytest.mark.parametrize("model", ["mettle", "elo"])
def test_format_1_takes_new_matches_and_then_the_whole_history(replay, as_format_1, times, model):
    replay(table(RATED, "own", times), "--model", model)
    as_format_1(RATED[-1])
    assert games(replay(table(ALL[20:25], "own", times))) == games_in(RATED + ALL[20:25])
    whole = replay(text := table(ALL, "own", times), "--model", model, afresh=True)
    assert replay(text).json["leaderboard"] == whole.json["leaderboard"]


@pytest.mark.parametrize("times", ["exact", "dates"])
@EVERY_ID
def test_format_1_takes_a_grown_file_with_late_matches(replay, as_format_1, ids, times):
    replay(table(RATED, ids, times))
    as_format_1(RATED[-1])
    whole = table(ALL, ids, times)
    assert replay(whole).json == replay(whole, afresh=True).json | {"matches": 12}


@EVERY_TIME
@EVERY_ID
def test_format_1_refuses_an_overlapping_export(replay, as_format_1, ids, times):
    replay(table(RATED, ids, times))
    as_format_1(RATED[-1])
    assert "cannot be told whether" in replay(table(ALL[10:], ids, times)).err


def test_matches_without_ids_take_no_memory():
    ratings = tossup.Ratings()
    ratings.rate(["a", "b"])
    assert not len(model_of(ratings).state.fingerprints())
    ratings.rate(["a", "b"], match_id="final")
    assert len(model_of(ratings).state.fingerprints()) == 1
