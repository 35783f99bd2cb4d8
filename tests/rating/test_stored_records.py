import json

import pytest

import tossup
from tests.conftest import ROOT
from tossup.rating.engine.stored_records import keys_for, open_pages, write_pages


def test_rating_a_page_at_a_time_gives_what_a_replay_gives():
    history = tossup.read_history(ROOT / "examples" / "history.csv")
    parameters, stored = tossup.RatingParameters(), {}
    keys = keys_for(history.names)
    for at in range(len(history)):
        ratings = open_pages({key: json.loads(page) for key, page in stored.items()}, parameters)
        ratings.replay(history[at : at + 1])
        pages = write_pages(ratings)
        stored |= {key: json.dumps(pages[key], allow_nan=False) for key in keys}

    whole = tossup.Ratings()
    whole.replay(history)
    paged = open_pages({key: json.loads(page) for key, page in stored.items()}, parameters)
    for player in whole:
        for mode in (None, *whole.modes):
            expected, found = (one.rating(player, mode=mode, at=2e9) for one in (whole, paged))
            assert (found.skill, found.games) == (pytest.approx(expected.skill), expected.games)
            assert found.uncertainty == pytest.approx(expected.uncertainty)


def test_pages_have_the_released_keys_and_need_them_all():
    ratings = tossup.Ratings()
    teams = [tossup.Played("a", kills=3), tossup.Played("b", kills=1)]
    ratings.rate(teams, sides=["ct", "t"], started_at=0)
    pages = write_pages(ratings)
    player = pages["player", "a"]
    tables = {
        "base base_var rust last_time games modes": player,
        "offset style offset_var style_var base_offset base_style offset_style last_time games": (
            player["modes"]["default"]
        ),
        "margins margin_squares durations log_durations": pages["mode", "default"],
        "weight total seen squares leans lean_total": pages["hero", "default", ""]["kills"],
        "points var": pages["side", "any", "ct"],
    }
    for keys, table in tables.items():
        assert list(table) == keys.split()
        for key in set(table) - {"last_time", "modes"}:
            value = table.pop(key)
            with pytest.raises(ValueError, match=f"'{key}' is missing"):
                open_pages(pages, ratings.parameters)
            table[key] = value
