import pytest

from tossup import InputError, Player, RunningMatch, Ticket


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Player(7, 1500), "id must be text"),
        (lambda: Player("a", float("nan")), "skill of 'a' must be finite"),
        (lambda: Player("a", "1500"), "must be a number"),
        (lambda: Player("a", 1e300), "must be from"),
        (lambda: Player("a", 1, pings={"eu": -1}), "the ping to eu"),
        (lambda: Ticket([]), "one or more players"),
        (lambda: Ticket([Player("a", 1)], waited_s=-1), "waited_s"),
        (lambda: RunningMatch("m", [[], []]), "has no players"),
    ],
)
def test_a_wrong_value_is_named(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_one_name_is_not_taken_for_a_list_of_letters():
    player = Player("a", 1, roles="tank", avoid="bob")
    assert (player.roles, player.avoid) == (("tank",), ("bob",))
    assert Ticket([player], playlists="duel").playlists == ("duel",)
