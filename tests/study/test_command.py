import numpy as np
import polars as pl
import pytest

from benchmarks.planted import beyond, planted
from tests.conftest import ROOT

EXAMPLE = ROOT / "examples" / "history.csv"
TABLE = "player,fps,quit\n" + "".join(f"p{n},{30 + n % 90},{int(n % 7 == 0)}\n" for n in range(300))


@pytest.fixture(scope="module")
def rows():
    return planted(1000, 3, quit=beyond("team_gap", 50, 0.15))


def verdicts(done):
    return {(one["factor"], one["outcome"]): one["verdict"] for one in done.json["findings"]}


def test_the_summary_gives_the_finding_in_a_sentence_and_progress_goes_elsewhere(cli, write, rows):
    done = cli("study", write(rows.write_csv()))
    first = cli("study", write(rows.write_csv()), "--json").json["findings"][0]
    assert (first["factor"], first["outcome"]) == ("team_gap", "quit")
    assert first["sentence"] in " ".join(done.out.split())
    assert "100%" in done.err


def test_a_missing_column_drops_its_factor_with_a_note(cli, write, rows):
    done = cli("study", write(rows.drop("ping", "started_at").write_csv()), "--json")
    assert {factor for factor, _ in verdicts(done)} == {
        "team_gap",
        "personal_gap",
        "wait",
        "losing_streak",
    }
    assert [note.split()[0] for note in done.json["notes"] if "left out" in note] == [
        "ping",
        "party_gap",
        "Stops",
    ]


def test_a_history_as_a_spreadsheet_saves_it_gives_the_same_study(cli, write, rows):
    clean = cli("study", write(rows.write_csv()), "--json").json["findings"]
    saved = rows.rename({"ping": "Ping (ms)", "waited_s": "Waited", "quit": "Left early"})
    saved = saved.with_columns(pl.col("Left early").replace_strict({0: "No", 1: "Yes"}))
    text = saved.write_csv(separator=";", decimal_comma=True, datetime_format="%d.%m.%Y %H:%M")
    assert cli("study", write("Season 1\n\n" + text), "--json").json["findings"] == clean


def test_named_columns_of_numbers_and_of_kinds_join_the_usual_factors(cli, write, rows):
    random = np.random.default_rng(0)
    device = random.choice(["PC", "pc", "console", "handheld"], len(rows))
    crashed = random.random(len(rows)) < np.where(device == "handheld", 0.2, 0.02)
    more = rows.with_columns(Device=device, fps=random.uniform(30, 240, len(rows)), crashed=crashed)
    flags = "--factor", "Device", "--factor", "fps", "--factor", "waited_s", "--outcome", "crashed"
    done = cli("study", write(more.write_csv()), *flags, "--json")
    assert [key for key, verdict in verdicts(done).items() if verdict == "matters"] == [
        ("Device", "crashed")
    ]
    assert {("fps", "crashed"), ("ping", "crashed"), ("wait", "crashed")} < set(verdicts(done))
    first = done.json["findings"][0]
    assert (len(first["curve"]), first["between"][1]) == (3, "handheld")


def test_a_factor_from_after_the_match_gets_a_warning(cli):
    notes = cli("study", EXAMPLE, "--factor", "kills", "--json").json["notes"]
    assert any(note.startswith("kills is known only after the match") for note in notes)


def test_a_table_with_the_usual_names_needs_no_flags(cli, write):
    done = cli("study", write(TABLE.replace("fps", "Team gap")), "--json")
    assert list(verdicts(done)) == [("team_gap", "quit")]


def test_bad_rows_of_a_table_can_be_skipped(cli, write):
    done = cli("study", write(TABLE + "z,fast,0\n"), "--factor", "fps", "--skip-bad", "--json")
    assert (done.json["rows"], done.json["notes"]) == (300, ["Rows left out for a bad cell: 1."])


@pytest.mark.parametrize("matches", [1, 2, 30])
def test_a_tiny_history_has_not_enough_data(cli, write, tmp_path, matches):
    tiny = write(planted(1000, 1).head(8 * matches).write_csv())
    done = cli("study", tiny, "-o", tmp_path / "report.html", "--json")
    assert set(verdicts(done).values()) == {"not enough data"}


def test_a_skill_that_is_no_number_is_counted_as_unknown(cli, write, rows):
    spoilt = rows.head(800).with_columns(pl.col("skill").cast(pl.String))
    spoilt[0, "skill"], spoilt[9, "skill"] = "inf", "#DIV/0!"
    assert "skill is empty or not a number: 2." in cli("study", write(spoilt.write_csv())).out


def test_a_lone_finding_is_the_headline(cli, write, tmp_path, rows):
    done = cli("study", write(rows.head(240).write_csv()), "-o", tmp_path / "report.html")
    assert "What matters is the " in done.out


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        (TABLE, ["--factor", "fsp"], "no column 'fsp'; did you mean 'fps'?"),
        (TABLE, ["--factor", "quit"], "quit cannot be both a factor and an outcome"),
        (TABLE, ["--factor", "player", "--outcome", "fps"], "row 2: fps is '30'; write yes or no"),
        (TABLE + "z,fast,0\n", ["--factor", "fps"], "row 302: fps is 'fast'; write a finite"),
        ("fps,x\n1,2\n", ["--factor", "fps"], "Name a column of yes and no with --outcome"),
        ("fps,quit\n", ["--factor", "fps"], "holds no rows"),
        (TABLE, [], "name its columns with --factor and --outcome"),
        ("id,queued_at,status\na,2026-01-05,matched\n", [], "is a ticket log"),
        ("match_id,player,rank\n1,a,1\n1,b,2\n", [], "there is no outcome to study"),
        ("match_id,player,rank,ping\n1,a,1,-4\n1,b,2,3\n", [], "row 2 (match 1): ping is '-4'"),
        (TABLE, ["--costs", "new.toml"], "--costs OUT.toml and --playlist FILE go together"),
        (TABLE, ["--stop-hours", "0"], "--stop-hours must be above 0"),
        (TABLE, ["--smallest-effect", "nan"], "--smallest-effect must be above 0"),
    ],
    ids=lambda given: given[:30] if isinstance(given, str) else None,
)
def test_bad_input_names_its_cause(cli, write, content, flags, message):
    done = cli("study", write(content), *flags)
    assert (done.code, done.out) == (2, "")
    assert message in done.err
