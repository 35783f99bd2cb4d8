import gzip
import io
import json
import os
import subprocess
import sys

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from tossup import InputError, read_history
from tossup.storage import sources
from tossup.storage.tables.headers import Vocabulary
from tossup.storage.tables.table import read_table

WORDS = Vocabulary({"id": ["name"], "skill": ["mmr"], "can_host": []})
CLEAN = "id,skill\n007,1500.5\nZoë,900\n"
FRAME = pl.DataFrame({"ID": ["007", "Zoë"], "Skill": [1500.5, 900]})


def parquet(frame):
    frame.write_parquet(file := io.BytesIO())
    return file.getvalue()


def workbook(rows, top=0):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        book.add_worksheet("Notes").write(0, 0, "Read me first")
        sheet = book.add_worksheet()
        for at, row in enumerate(rows):
            sheet.write_row(top + at, 1, row)
    return file.getvalue()


@pytest.fixture
def read(write):
    return lambda content: read_table(write(content), WORDS, most_mib=4)


FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "windows": b"\xef\xbb\xbf" + CLEAN.replace("\n", "\r\n").encode(),
    "old mac": CLEAN.replace("\n", "\r"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "cp1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "german": "sep=;\nid;skill\n007;1.500,5\nZoë;900\n",
    "thousands": 'id,skill\n007,"1,500.5"\nZoë,900',
    "spaces in numbers": "id;skill\n007;1\u202f500,5\nZoë;900\n",
    "title and gaps": "Friday night, skill list\n\n" + CLEAN.replace("\nZ", "\n,\n\nZ") + "\n\n",
    "padded": ' "Name",  "MMR " ,\n007 ,  1500.5,\n "Zoë", 900  ,\n',
    "totals": CLEAN + "Total,2400.5\n",
    "pasted from a chat": f"```csv\n{CLEAN}```\n",
    "joined files": "id,skill\n007,1500.5\nid,skill\nZoë,900\n",
    "json lines": '{"id": "007", "skill": 1500.5}\n\n{"skill": "900", "id": "Zo\\u00eb"}\n',
    "json array": '[\n {"id": "007",\n  "skill": 1500.5},\n {"id": "Zoë", "skill": 900}\n]',
    "parquet": parquet(FRAME),
    "excel": workbook([["Players"], [], FRAME.columns, *FRAME.rows()], top=2),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_like_the_clean_one(read, form):
    table = read(FORMS[form])
    assert table.text("id").to_list() == ["007", "Zoë"]
    assert table.numbers("skill").to_list() == [1500.5, 900]


@pytest.mark.parametrize(
    ("content", "row"),
    [
        ("title\n\nid,skill\na,1\n\nb,high\n", 6),
        ('id,skill\n"two\nlines",1\nb,high\n', 4),
        ("id,skill\n" + "a,1\n\n" * 300_000 + "b,high\n", 600_002),
        ('{"id": "a", "skill": 1}\n\n{"id": "b", "skill": "high"}', 3),
        (workbook([["id", "skill"], ["a", 1], ["b", "high"]], top=3), 6),
    ],
    ids=["csv", "quoted", "large", "json", "excel"],
)
def test_an_error_names_the_row_that_an_editor_shows(read, content, row):
    with pytest.raises(InputError, match=f"file.csv, row {row}: skill is 'high'"):
        read(content).numbers("skill")


BAD = {
    "is empty": " \n",
    "row 2: 3 cells, but the header has 2": "id,skill\na,1,5\n",
    "row 2: a quotation mark is never closed": 'id,skill\n"a,1\nb,2\n',
    "thousands or decimals": "id;skill\na;1.500\n",
    "in the same way as in the other rows": 'id,skill\na,1.5\nb,"2,5"\n',
    "must be finite": "id,skill\na,inf\n",
    "row 2: this is not JSON": '{"id": "a"}\n{"id": \n',
    "nested too deeply": '{"id": ' + "[" * 100_000,
    "damaged or cut short": gzip.compress(CLEAN.encode())[:-9],
    "Parquet file that is damaged": parquet(FRAME)[:-9],
    "not a workbook": b"PK\x03\x04 and nothing more",
    "not a text file": b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR" + bytes(range(256)),
    "limit of 4 MiB": gzip.compress(bytes(40 << 20)),
    "limit is 1,000": "id," + ",".join(f"c{n}" for n in range(1000)),
}


@pytest.mark.parametrize("message", BAD)
def test_a_bad_file_says_why(read, message):
    with pytest.raises(InputError, match=message):
        read(BAD[message]).numbers("skill")


def test_another_column_settles_what_a_point_means(read):
    assert read("id;skill;ping\na;1.500;20,5\n").numbers("skill").to_list() == [1500]


def test_a_player_may_be_called_total(read):
    assert len(read(CLEAN + "Total,1700\n")) == 3


def test_yes_and_no_in_many_spellings(read):
    table = read("id,can_host\na,YES\nb,false\nc,\nd,1.0\ne,N/A\n")
    assert table.flags("can_host").to_list() == [True, False, None, True, None]


@settings(max_examples=300)
@given(
    st.text('id skl,;\t"\n\r01.-{}[]:^*$é', max_size=60),
    st.sampled_from(["", "id,skill\n", '{"id":']),
)
def test_any_text_gives_a_table_or_an_input_error(tmp_path_factory, text, start):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text(start + text, "utf-8")
    try:
        table = read_table(path, WORDS, most_mib=1)
        assert len(table.numbers("skill")) == len(table.flags("can_host")) == len(table)
    except InputError as error:
        assert "any.csv" in str(error)


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1251", ["Дмитрий", "Наташа", "Пётр"]),
        ("shift_jis", ["さくら", "山田", "佐藤"]),
        ("gbk", ["张伟", "王芳", "李娜", "刘洋"]),
        ("cp1252", ["Søren", "Åsa", "François"]),
    ],
)
def test_names_keep_their_script(read, encoding, names):
    content = "id,skill\n" + "".join(f"{name},1500\n" for name in names)
    assert read(content.encode(encoding)).text("id").to_list() == names


def test_a_guessed_code_page_is_shown_and_can_be_named(read, caplog, monkeypatch):
    content = "id,skill\nŁukasz,1\nMichał,2\n".encode("cp1250")
    assert read(content).text("id")[0] in caplog.text
    monkeypatch.setenv("TOSSUP_ENCODING", "cp1250")
    assert read(content).text("id").to_list() == ["Łukasz", "Michał"]


def test_an_accent_after_many_plain_rows(read, monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_BYTES", 1000)
    rows = "".join(f"player {n},1\r\n" for n in range(500))
    table = read(f"id,skill\r\n{rows}Renée,2\r\n".encode("cp1252"))
    assert (table.text("id")[-1], table.row(-1)) == ("Renée", 502)


def test_names_are_printed_whole_whatever_the_locale(write):
    command = [sys.executable, "-m", "tossup", "teams", write("id,skill\n Иван,1\n山田,2\n")]
    done = subprocess.run(
        command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert {"Иван", "山田"} <= set(done.stdout.decode().split())


def far_corner():
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["id", "skill"])
        sheet.write(1_048_575, 16_383, "stray")
    return file.getvalue()


OVERSIZED = {
    "a stray cell": far_corner,
    "one long id on every row": lambda: parquet(
        pl.select(id=pl.repeat("x" * 2**20, 4000).cast(pl.Categorical), skill=1)
    ),
    "a gzip file of many members": lambda: gzip.compress(b"a,1\n" * 2**22) * 600,
    "a long id over many players": lambda: json.dumps(
        {"id": "x" * 2**20, "players": list(map(str, range(4000)))}
    ),
}


@pytest.mark.parametrize("kind", OVERSIZED)
def test_a_small_file_that_unpacks_to_gigabytes_is_refused(write, kind):
    with pytest.raises(InputError, match="than the limit"):
        read_history(write(OVERSIZED[kind]()))
