import json

import pytest

from tests.maps.drawing import YARD
from tossup.core.errors import InputError
from tossup.maps.engine.bots import pairing_of
from tossup.maps.files.saved_maps import load_map, save_map

SMALL = {"tiles": ["#####", "#...#"], "starts": [{"x": 1, "y": 1}, {"x": 3, "y": 1}]}


def test_a_map_comes_back_as_it_was_saved(tmp_path):
    pairings = (pairing_of(["rifle:20,shotgun:80"]), pairing_of(["mixed:1,mixed:2,mixed:3"]))
    save_map(YARD, pairings, tmp_path / "yard.json")
    layout, made_for = load_map(tmp_path / "yard.json")
    assert (layout.digest, layout.starts, made_for) == (YARD.digest, YARD.starts, pairings)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_map_written_by_hand_needs_only_tiles_and_starts(write, encoding):
    assert load_map(write(json.dumps(SMALL).encode(encoding), "small.json")).layout.area == 3


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"format": 2}, "format"),
        ({"tiles": ["#####", "#.x.#"]}, "the tile at x 2, y 1 is 'x'"),
        ({"tiles": ["#####", "....#"]}, "x 0, y 1 is on the edge"),
        ({"tiles": ["#######", "#...#.#"]}, "x 5, y 1 cannot be reached"),
        ({"tiles": []}, "the start at x 1, y 1 is in a wall"),
        ({"tiles": ["#" * 65]}, "64"),
        ({"starts": [{"x": 1, "y": 1}, {"x": 2, "y": 1}]}, "touch"),
        ({"items": [{"x": 1, "y": 1, "kind": "helth"}]}, "did you mean 'health'"),
        ({"pairings": ["rifle:5"]}, "2 to 8 bots"),
        ({"item": []}, "did you mean 'items'"),
    ],
)
def test_a_bad_map_is_refused_with_the_cause(write, change, said):
    with pytest.raises(InputError, match=f"bad.json.*{said}"):
        load_map(write(json.dumps(SMALL | change), "bad.json"))


@pytest.mark.parametrize(
    ("content", "said"),
    [("{", "not valid JSON"), ("[]", "no tiles"), ("[" * 9000, "nested"), (" " * 2**21, "1 MiB")],
    ids=["cut", "list", "deep", "large"],
)
def test_another_kind_of_file_is_refused(write, content, said):
    with pytest.raises(InputError, match=said):
        load_map(write(content, "bad.json"))
