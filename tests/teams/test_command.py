CLUB = "name,skill\nann,10\nbo,20\ncy,30\n@everyone,40\n"


def test_the_text_is_ready_for_a_chat(cli):
    assert cli("teams", "-", "--options", 1, stdin=CLUB).out.splitlines() == [
        "Option 1 (gap 0)",
        "Team 1 (average 25): ann, @\u200beveryone",
        "Team 2 (average 25): bo, cy",
    ]


def test_named_players_stay_together_or_apart(cli):
    together = cli("teams", "-", "--together", "Ann,bo", "--json", stdin=CLUB).json["splits"]
    assert [split["teams"][0] for split in together] == [["ann", "bo"]]
    apart = cli("teams", "-", "--apart", "bo,cy", "--json", stdin=CLUB).json["splits"]
    assert [split["gap"] for split in apart] == [10, 20]


def test_one_name_is_no_group(cli):
    done = cli("teams", "-", "--together", "ann", stdin=CLUB)
    assert done.code == 2
    assert "two or more ids" in done.err


def test_the_columns_of_a_pool_shape_the_teams(cli):
    pool = "name,skill,role,avoid\nann,16,medic,BO\nbo,14,medic,\ncy,15,,ann;bo;di\ndi,15,,cy\n"
    done = cli("teams", "-", "--json", stdin=pool)
    assert all({"ann", "bo"} != set(team) for team in done.json["splits"][0]["teams"])
    assert "share a team: cy avoids" in done.err
