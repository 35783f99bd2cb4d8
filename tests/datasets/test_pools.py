import pytest

import tossup
from tossup import InputError, Player
from tossup.datasets.pools.running_matches import read_running


def groups(tickets):
    return [[player.id for player in ticket.players] for ticket in tickets]


def test_every_column_is_read(write):
    path = write(
        "Player,Rating,Game Type,Can Host,Latency (ms),ping_us-east,Ping EU,"
        "waited_s,gamesPlayed,roles,avoid,Area\n"
        'ann,1500,duel;ffa,yes,20 ms,35,,12,3,tank|support,"bo, cy",NA\n'
    )
    (ticket,) = tossup.read_pool(path)
    assert (ticket.waited_s, ticket.playlists) == (12, ("duel", "ffa"))
    assert ticket.players[0] == Player(
        "ann",
        1500,
        pings={"us-east": 35},
        latency=20,
        can_host=True,
        games_played=3,
        roles=("tank", "support"),
        avoid=("bo", "cy"),
        attributes={"area": "NA"},
    )


def test_json_may_nest_pings_and_hold_lists(write):
    (ticket,) = tossup.read_pool(
        write('{"id": 7, "skill": 1, "pings": {"eu": 30}, "roles": ["a", "b"]}')
    )
    assert ticket.players[0] == Player("7", 1, pings={"eu": 30}, roles=("a", "b"))


def test_chains_and_circles_of_links_make_one_party(write):
    path = write("id,skill,In-Party of Player\n1,1,2\n2,1,3.0\n3,1,\n4,1,5\n5,1,4\n6,1,6\n")
    assert groups(tossup.read_pool(path)) == [["1", "2", "3"], ["4", "5"], ["6"]]


def test_a_shared_screen_joins_parties_and_a_word_for_nothing_does_not(write):
    path = write("id,skill,party,screen\na,1,x,\nb,1,x,tv\nc,1,,tv\nd,1,N/A,x\ne,1,N/A,\n")
    assert groups(tossup.read_pool(path)) == [["a", "b", "c"], ["d"], ["e"]]


def test_a_party_has_its_longest_wait_and_the_playlists_that_all_want(write):
    path = write("id,skill,party,waited_s,playlist\na,1,x,5,duel;ffa\nb,1,x,9,FFA\nc,1,x,,\n")
    (ticket,) = tossup.read_pool(path)
    assert (ticket.waited_s, ticket.playlists) == (9, ("ffa",))


def test_other_headers_can_be_mapped(write):
    path = write("Gamertag,Level,skill\nann,7,1\n")
    (ticket,) = tossup.read_pool(path, columns={"id": "gamertag", "skill": "Level"})
    assert ticket.players[0] == Player("ann", 7)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,skill\na,1\nb,2\na,3\n", "row 4: id is 'a'; row 2 has the same id"),
        ("id,skill\n,1\n", "row 2: id is empty"),
        ("id,skill\na,1\nb,15oo\nc,2\n", "row 3: skill is '15oo'"),
        ("id,skill\na,NaN\n", "at least one player needs a skill"),
        ("id,skill,Skill\na,1,2\n", "no 'skill' column among: id, skill #1, Skill #2"),
        ("id,skill\na,Wood\nb,Steel\n", "row 2: skill is 'Wood'.*--tiers"),
        ("Ada,1500,12\nBo,1400,3\n", "column 2 or column 3.*--column"),
        ("id,skill\na,-inf\n", "row 2: skill is '-inf'"),
        ("id,skill,in party of player\na,1,zed\n", "row 2: .* 'zed', but no player has that id"),
        ("id,skill,ping_eu\na,1,-5\n", "row 2: ping_eu is '-5'; it cannot be below 0"),
        ("id,skill,can_host\na,1,maybe\n", "row 2: can_host is 'maybe'"),
        ("id,level\na,1\n", "no 'skill' column among: id, level.*--column skill=HEADER"),
    ],
)
def test_a_bad_pool_names_its_row(write, content, message):
    with pytest.raises(InputError, match=message):
        tossup.read_pool(write(content))


def test_running_matches(write):
    path = write(
        "match_id,team,id,skill,party,region,waited_s\n"
        "m1,2,a,1,x,EU,30\nm1,2,b,1,x,,\nm1,1,c,1,x,,\nm2,1,d,1,x,us,\n"
    )
    first, second = read_running(path, [tossup.load_playlist("4v4")])
    assert [groups(team) for team in first.teams] == [[["c"]], [["a", "b"]]]
    assert (first.region, first.waited_s, second.id, second.teams[1]) == ("eu", 30, "m2", [])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("m,red,a,1,eu\n", r"row 2 \(match m\): team is red; choose from 1, 2"),
        ("m,1,a,1,eu\nm,2,b,1,us\n", r"row 3 \(match m\): region differs"),
    ],
)
def test_a_bad_running_match_names_its_row(write, rows, message):
    with pytest.raises(InputError, match=message):
        read_running(write("match_id,team,id,skill,region\n" + rows), [tossup.load_playlist("4v4")])
