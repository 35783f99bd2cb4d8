"""Party labels, told apart from the ways in which people write "no party"."""

import polars as pl

from tossup.storage.tables.table import NO, NOTHING, Table, without_words

NO_PARTY = (
    *(*NOTHING, *(word for word in NO if len(word) > 1 and not word.startswith("0"))),
    *("solo", "solos", "single", "alone", "no party", "no_party", "noparty", "not in a party"),
    *("solo queue", "solo q", "soloq", "(none)", "ungrouped", "keine"),
    *("nobody", "nil", "--", "?", "-1", "-1.0", "00000000-0000-0000-0000-000000000000"),
)
_ZERO = ("0", "0.0")
_SAMPLE_ROWS = 5000
_MANY_ALONE = 0.2  # of the labels


def party_labels(table: Table, column: str) -> pl.Series:
    """Null for a player who is in no party."""
    return without_words(table.text(column), no_party_marks(table, column))


def no_party_marks(table: Table, column: str) -> tuple[str, ...]:
    cells = {
        "match": table.text("match_id"),
        "team": table.text("team"),
        "party": table.text(column),
    }
    sample = pl.DataFrame(cells).head(_SAMPLE_ROWS)
    letters = () if sample["party"].is_in(["m", "M"]).any() else ("n",)  # unless parties go A, B, C
    sample = sample.with_columns(without_words(sample["party"], NO_PARTY))
    return (*NO_PARTY, *letters, *(() if _counts_from_zero(sample) else _ZERO))


def _counts_from_zero(sample: pl.DataFrame) -> bool:
    """0 is a party where labels go 0, 1, 2, and those who are alone are written in another way."""
    labels = sample["party"]
    if not labels.is_in(["1", "1.0"]).any():
        return False
    sizes = sample.drop_nulls("party").group_by("match", "team", "party").len()
    zero = sizes["party"].is_in(_ZERO)
    of_zero, of_others = sizes["len"].filter(zero), sizes["len"].filter(~zero)
    many_alone = bool((of_others == 1).sum() >= _MANY_ALONE * len(of_others))
    if sample["match"].count():  # each team of a history may number its parties afresh
        return many_alone and not labels.has_nulls()
    series = labels.is_in(["3", "3.0"]).any() and (many_alone or labels.has_nulls())
    return series and bool((of_zero <= of_others.max()).all())
