import json

import pytest

import tossup


def read(write, content, **options):
    text = content.replace(" // ", "\n") if isinstance(content, str) else json.dumps(content)
    return tossup.read_pool(write(text), **options)


def skills(tickets):
    return {player.id: player.skill for ticket in tickets for player in ticket.players}


def groups(tickets):
    return ["".join(player.id for player in ticket.players) for ticket in tickets]


ROSTERS = [
    "Ada,1900 // Elo,1500",
    "1900;Ada // 1500;Elo",
    "1,Ada,1900,tank // 2,Elo,1500,medic",
    "Ada 1900 // Elo 1500",
    "1. Ada - 1900 // 2. Elo: 1500",
    "Ada (1900) // Elo (1500)",
    "Gamertag,Current MMR,Rank // Ada,1900,1 // Elo,1500,2",
    "Name,Points // Ada,1900 // Elo,1500",
    "Player Rating // Ada 1900 // Elo 1500",
    "name,elo // Ada,1900? // Elo,1500",
    {"Ada": 1900, "Elo": 1500},
    {"Ada": 1900, "Elo": 1500, "updated": "2026-03-14"},
    {"red": [{"name": "Ada", "elo": 1900}], "blue": [{"name": "Elo", "elo": 1500}]},
    {"players": {"Ada": 1900, "Elo": 1500}, "queue": []},
    {"updated": "today", "ratings": {"Ada": 1900, "Elo": 1500}},
    {"Ada": {"mmr": 1900}, "Elo": {"mmr": 1500}},
    {"data": {"people": [{"name": "Ada", "elo": 1900}, {"name": "Elo", "elo": 1500}]}},
    [["Ada", 1900], ["Elo", 1500]],
    [
        {"id": "t1", "players": [{"id": "Ada", "skill": 1900}]},
        {"players": [{"id": "Elo", "skill": 1500}]},
    ],
]


@pytest.mark.parametrize("content", ROSTERS, ids=range(len(ROSTERS)))
def test_every_shape_of_roster(write, content):
    tickets = read(write, content)
    assert (skills(tickets), len(tickets)) == ({"Ada": 1900, "Elo": 1500}, 2)


def test_the_services_tickets_keep_their_parties(write):
    players = [{"id": name, "skill": 1, "pings": {"eu": 30}} for name in "abc"]
    queue = [{"playlist": "duel", "waited_s": 9, "players": players[:2]}, {"players": players[2:]}]
    for content in (queue, {"tickets": queue}):
        party, solo = read(write, content)
        assert groups([party, solo]) == ["ab", "c"]
        assert (party.playlists, party.waited_s, solo.players[0].pings) == (
            ("duel",),
            9,
            {"eu": 30},
        )


def test_a_list_may_have_tiers_and_begin_with_an_unrated_player(write):
    found = skills(read(write, "Ada L Gold 2 // Bo: Silver 1 // Cy - Diamond 3"))
    assert sorted(found, key=found.get) == ["Bo", "Ada L", "Cy"]
    assert skills(read(write, "Ada,unrated // Bo,1400 // Cy,1600"))["Ada"] == 1500
    assert skills(read(write, {"Nick": 1900, "Bo": 1400})) == {"Nick": 1900, "Bo": 1400}


@pytest.mark.parametrize("content", [[], {"players": []}, "name;elo // Ada;1.900 // Bo;950"])
def test_a_roster_that_is_empty_or_ambiguous_is_refused(write, content):
    with pytest.raises(tossup.InputError):
        read(write, content)


def test_a_number_in_a_bare_name_stays_there(write):
    assert skills(read(write, "Agent 47 // Bot 2", default_skill=5)) == {"Agent 47": 5, "Bot 2": 5}


@pytest.mark.parametrize(
    ("labels", "parties"),
    [
        ("0,0,0,7,7", "a b c de"),
        ("0,0,0,1,1", "a b c de"),
        ("No,no,SOLO,solo,-1", "a b c d e"),
        ("0,0,1,1,", "a b cd e"),
        ("0,0,0,1,2", "a b c d e"),
        ("b,A,,,", "ab c d e"),
        ("0,0,1,1,3", "ab cd e"),
    ],
)
def test_no_party(write, labels, parties):
    rows = [f"{name},1,{label}" for name, label in zip("abcde", labels.split(","), strict=True)]
    assert groups(read(write, " // ".join(["id,skill,party", *rows]))) == parties.split()


@pytest.mark.parametrize("cell", ["", "Unranked", "?", "9999", "0", "-1"])
def test_an_unrated_player_is_a_newcomer_of_middle_skill(write, caplog, cell):
    *_, ticket = read(write, f"name,elo // a,1100 // b,1500 // c,1700 // Odo,{cell}")
    assert (ticket.players[0].skill, ticket.players[0].games_played) == (1500, 0)
    assert "Unrated" in caplog.text
    assert "Odo" in caplog.text


@pytest.mark.parametrize(
    ("others", "skill"), [((3, 9), 0), ((-400, 300), 0), ((7000, 12000), 9999)]
)
def test_a_skill_that_fits_the_scale_is_no_placeholder(write, others, skill):
    assert (
        skills(read(write, f"id,skill // a,{others[0]} // b,{others[1]} // c,{skill}"))["c"]
        == skill
    )


@pytest.mark.parametrize(
    ("rising", "tiers"),
    [
        ("Bronze 1,silver 3,Gold,Plat 2,DIAMOND 1", None),
        ("Iron 3,Gold 1,Gold 2,Ascendant 1,Radiant", None),
        ("Gold IV,Gold I,Emerald II,Master", None),
        ("Gold 5,Gold 1,Diamond 3", "overwatch"),
        ("Silver 4,Gold Nova 1,MG2,LEM,Global", None),
        ("C,B-,B,B+,A,S tier", None),
        ("Wood,Stone 2,Steel", "wood,stone,steel"),
    ],
)
def test_tiers_keep_their_order(write, rising, tiers):
    rows = [f"p{at},{tier}" for at, tier in enumerate(rising.split(","))]
    found = list(skills(read(write, " // ".join(["name,skill", *rows]), tiers=tiers)).values())
    assert found == sorted(set(found))


def test_divisions_count_alike_where_games_differ(write, caplog):
    assert len(set(skills(read(write, "a,Gold 1 // b,Gold 3")).values())) == 1
    assert "--tiers" in caplog.text


def test_teams_shows_names_and_finds_players_by_either(write, cli):
    pool = write("id,name,elo,ping,avoid\n1,Ada,9,high,\n2,Bo,7,,\n3,Cy,5,,bo\n4,Di,4,,\n")
    done = cli("teams", pool, "--apart", "ada,2", "--options", 1)
    assert done.out.count("Ada, Cy") == done.out.count("Bo, Di") == 1
    assert "left unused: ping" in done.err
    assert cli("teams", pool, "--json").json["names"]["3"] == "Cy"


def test_teams_finds_names_through_a_historys_ids(write, cli):
    rows = [
        f"{n},{70 + at},{name},{at // 2},{at // 2 + 1}"
        for n in range(3)
        for at, name in enumerate("ABCD")
    ]
    history = write("\n".join(["match,player_id,name,team,rank", *rows]))
    done = cli("teams", "--ratings", history, "--players", "a,71,C,D", "--options", 1)
    assert "Not rated" not in done.err
    first = done.out.splitlines()[1].split(": ")[1].split(", ")
    assert (first[0], first[1] in "CD") == ("A", True)


def test_players_stay_in_their_home_region(write, cli):
    pool = write("id,skill,Home region\na,1500,EU\nb,1505,NA\nc,1550,eu\nd,1555,NA\n")
    matches = cli("match", pool, "--playlist", "duel", "--json").json["matches"]
    assert sorted(sorted(team[0] for team in made["teams"]) for made in matches) == [
        ["a", "c"],
        ["b", "d"],
    ]


def test_a_running_match_may_be_spelt_loosely(write, cli):
    pool = write("id,skill,ping_eu\nd,1500,30\n")
    running = write(
        "match,team,id,skill,region\nm,1.0,a,1500,EU\nm,Team 1,b,1500,eu\nm,2,c,1500,\n", "r"
    )
    done = cli("match", pool, "--team-size", 2, "--running", running, "--json")
    assert done.json["backfills"][0]["joined"] == ["d"]
