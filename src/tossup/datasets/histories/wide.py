"""A table with a row for each match, stacked into a row for each seat of each side."""

import logging
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from itertools import product

import polars as pl

from tossup.core.errors import InputError
from tossup.core.history import COUNTS
from tossup.core.text import count_of
from tossup.datasets.histories import outcomes
from tossup.datasets.histories.columns import OUTCOMES
from tossup.datasets.histories.sides import (
    BY_LETTER,
    BY_NUMBER,
    BY_OUTCOME,
    BY_PLACE,
    OPPONENT,
    WINNER,
    Marked,
    marked,
    side_named,
)
from tossup.storage.tables.headers import GROUP, HIDDEN, ROW, squashed
from tossup.storage.tables.table import YES, Table, among

log = logging.getLogger("tossup")

_WHO = ("id", "name", "team")
OF_SEAT = ("hero", "role", "party", "played_s", "quit", "kda", "skill", *COUNTS)
_OF_SIDE = ("team_score", "side", "rank", "place", "result", "won")
_SCORE_PAIR = r"^(\d+(?:\.\d+)?)\s*(?:[-:/;x\u2013]|to)\s*(\d+(?:\.\d+)?)$"
SAMPLE_ROWS = 2000
_MOST_SIDES = 100

Family = dict[str, Marked]  # by our name for each column


def families_in(table: Table, chosen: Mapping[str, str]) -> dict[str, Family]:
    families: defaultdict[str, Family] = defaultdict(dict)
    for column, header in table.headers.items():
        mark = marked(column if column in chosen else header)
        if mark and mark.field in (*_WHO, *OF_SEAT, *_OF_SIDE):
            families[mark.family][column] = mark
    if BY_PLACE in families and "winner" in table:
        taken = {mark.side for mark in families[BY_PLACE].values()}
        families[BY_PLACE] |= {} if "1" in taken else {"winner": Marked(BY_PLACE, "1", "", "name")}
    if OPPONENT in families:
        families[OPPONENT] |= _own_side(table, families)
    return families


def _own_side(table: Table, families: Mapping[str, Family]) -> Family:
    """The columns of whoever faces the opponent, which have no mark of their own."""
    own = {c: c for c in ("team_score", *OF_SEAT)} | {"challenger": "name", "name": "name"}
    own["player"] = "id" if "name" in table else "name"
    marks = {c: Marked(OPPONENT, "player", "", field) for c, field in own.items() if c in table}
    for column in {"partner", "teammate"}.intersection(table.headers):
        marks[column] = Marked(OPPONENT, "player", column, "name")
    if any(mark.seat for mark in families[OPPONENT].values()):  # player1 and player2 are a pair
        numbered = families.get(BY_NUMBER, {}).items()
        marks |= {c: Marked(OPPONENT, "player", m.side, m.field) for c, m in numbered if not m.seat}
    return marks


def family_of_players(table: Table, families: Mapping[str, Family]) -> str | None:
    """The sides whose columns name the players, or None if a row holds one player or team."""
    head = replace(table, frame=table.frame.head(SAMPLE_ROWS))
    ranked = []
    for name, family in families.items():
        people = [column for column, mark in family.items() if mark.field in _WHO]
        if len({family[column].side for column in people}) > 1:
            worded = any(head.labels(c).str.contains(r"\p{L}").any() for c in people)
            ranked.append((worded, len(family), name != BY_OUTCOME, name))
    if not ranked:
        return None
    worded, *_, best = max(ranked)
    if "player" not in table or ("player" in families[best] and best != OPPONENT):
        return None if "players" in table and best != BY_OUTCOME and repeats(head) else best
    if repeats(head) or not worded:
        return None
    if best == OPPONENT:
        return None if "team" in table else best
    return best if squashed(table.headers["player"]) in ("name", "user", "userid") else None


def stacked_seats(table: Table, kind: str, family: Family) -> Table:
    """A row for each seat of each side, in the file's order."""
    table = _without_copies(table)
    sides: dict[str, Family] = defaultdict(dict)
    for column, mark in family.items():
        sides[mark.side][column] = mark
    sides = {side: _needed(marks, table, kind) for side, marks in sides.items() if _seats(marks)}
    _check_sides(table, kind, sides)
    table, of_sides = _results_by_side(table, kind, sides)
    shared = table.without(
        *family, *OF_SEAT, *_OF_SIDE, "position", "player", "name", "players", "team", "team_name"
    )
    if "winner" in table and kind not in (BY_OUTCOME, BY_PLACE) and "winner" not in shared:
        shared = shared.with_column("winner", table.text("winner"), table.sources_of("winner"))
    frame = shared.frame.with_columns(table.frame[ROW].alias(GROUP))
    if GROUP in table.frame.columns:
        frame = frame.with_columns(table.frame[GROUP])

    frames, sources = [], defaultdict[str, list[str]](list)
    for side, marks in sides.items():
        for seat in _seats(marks):
            cells = {"team": pl.repeat(side, len(table), eager=True)} | of_sides[side]
            for ours, column in _columns_of_seat(marks, seat, len(sides)).items():
                cells[ours] = (
                    table.labels(column) if ours in ("player", "name") else table.text(column)
                )
                sources[ours] += table.sources_of(column)
            frames.append(frame.with_columns(**cells).filter(cells["player"].is_not_null()))
    frame = pl.concat(frames, how="diagonal_relaxed").sort(GROUP, maintain_order=True)
    if empty := len(table) - frame[GROUP].n_unique():
        log.warning("%s: left out %s without players.", table.name, count_of(empty, "row"))
    stacked = replace(shared, frame=frame)
    for ours in [ours for ours in frame.columns if not (ours in shared or ours.startswith(HIDDEN))]:
        made_of = sources.get(ours) or table.sources.get(HIDDEN + ours, [])
        stacked = stacked.with_column(ours, frame[ours], made_of)
    return _without_mirrored(stacked) if kind == OPPONENT else stacked


def _needed(marks: Family, table: Table, kind: str) -> Family:
    """Beside another result a side's rank is its seeding, and its list includes its captain."""
    fields = {mark.field for mark in marks.values()}
    decided = (
        kind == BY_OUTCOME or "winner" in table or "team_score" in table or "team_score" in fields
    )
    seats = {mark.seat for mark in marks.values() if mark.field in _WHO}
    return {
        column: mark
        for column, mark in marks.items()
        if not (decided and mark.field == "rank")
        and not (mark.seat == "captain" and seats == {"", "captain"})
    }


def _seats(marks: Family) -> list[str]:
    people = [mark for mark in marks.values() if mark.field in ("id", "name")]
    seats = list(dict.fromkeys(mark.seat for mark in people))
    # Beside red1 and red2, red is the team's name. Beside winner2, winner is the first seat.
    if "" in seats and ("1" in seats or (len(seats) > 2 and not "".join(seats).isdigit())):
        seats.remove("")
    return seats or ([""] if any(mark.field == "team" for mark in marks.values()) else [])


def _columns_of_seat(marks: Family, seat: str, sides: int) -> dict[str, str]:
    """For each of our columns, the one that holds it for this seat."""
    of_side = {mark.field: column for column, mark in marks.items() if not mark.seat}
    own = {mark.field: column for column, mark in marks.items() if mark.seat == seat}
    people = [own[field] for field in _WHO[:2] if field in own]
    columns = dict(zip(("player", "name"), people or [of_side["team"]], strict=False))
    if people and (team := own.get("team") or of_side.get("team")):
        columns["team" if sides > 2 and not seat else "team_name"] = team
    elif seat and "" not in _seats(marks) and "name" in of_side:
        columns["team_name"] = of_side["name"]
    columns |= {field: own[field] for field in OF_SEAT if field in own}
    return columns | {f: c for f in _OF_SIDE if (c := of_side.get(f) or own.get(f))}


def _check_sides(table: Table, kind: str, sides: Mapping[str, Family]) -> None:
    """player1 to player4 may be a free-for-all or two pairs, which only the results can tell."""
    if kind not in (BY_NUMBER, BY_LETTER) or len(sides) <= 2:
        return
    scored = [any(mark.field in _OF_SIDE for mark in marks.values()) for marks in sides.values()]
    teamed = all(any(mark.field == "team" for mark in marks.values()) for marks in sides.values())
    people = [c for marks in sides.values() for c, mark in marks.items() if mark.field in _WHO]
    names = pl.concat([table.text(column) for column in people]).implode()
    if not (all(scored) or teamed or table.text("winner").is_in(names).any()):
        first, second, third = (table.headers[column] for column in people[:3])
        raise InputError(
            f"{table.name} does not say which of {first}, {second} and {third} are teammates. Say "
            f"so with --column team1_player1={first} --column team1_player2={second} and so on"
        )


def _results_by_side(
    table: Table, kind: str, sides: Mapping[str, Family]
) -> tuple[Table, dict[str, dict[str, pl.Series]]]:
    """What the sides' names say of the result, and what a cell such as 13-7 says of each side."""
    cells: dict[str, dict[str, pl.Series]] = {side: {} for side in sides}
    first, second, *others = sides
    pair = [first, second] if kind != OPPONENT or second == OPPONENT else [second, first]
    for column in [column for column in ("team_score", "result") if column in table and not others]:
        written = table.labels(column).str.replace_all("\u00bd|1/2", "0.5")
        scores = written.str.extract_groups(_SCORE_PAIR).struct.unnest().cast(pl.Float64)
        if scores[:, 0].count() > written.count() / 2:
            if kind == BY_OUTCOME:
                pair.sort(key=lambda side: side != WINNER)
                scores = pl.DataFrame([scores.max_horizontal(), scores.min_horizontal()])
            elif "winner" in table and (scores[:, 0] >= scores[:, 1]).all():  # the winner's first
                swap, (high, low) = _has_won(table, pair[1], sides[pair[1]]), scores
                scores = pl.DataFrame(
                    {"1": low.zip_with(swap, high), "2": high.zip_with(swap, low)}
                )
            for side, score in zip(pair, scores, strict=True):
                cells[side]["team_score"] = score
            sources = {**table.sources, HIDDEN + "team_score": table.sources_of(column)}
            table = replace(table, sources=sources).without(column)
            for marks in sides.values():
                marks.pop(column, None)
            break
    if kind == BY_OUTCOME:
        drawn = among(table.text("draw"), YES) | among(table.text("result"), outcomes.DRAWS)
        said = [table.headers[column] for column in ("draw", "result") if column in table]
        table = replace(table, sources={**table.sources, HIDDEN + "result": said})
        for side in sides:
            word = (
                pl.when(drawn)
                .then(pl.lit("draw"))
                .otherwise(pl.lit("win" if side == WINNER else "loss"))
            )
            cells[side]["result"] = pl.select(word).to_series()
    elif kind == BY_PLACE:
        for side in sides:
            cells[side]["place"] = pl.repeat(side, len(table), eager=True)
    elif not others:
        table = _with_winner(table, pair, sides)
    return table, cells


def _has_won(table: Table, side: str, marks: Family) -> pl.Series:
    winners = table.text("winner").str.to_lowercase()
    won = among(
        winners, [cell for cell in winners.drop_nulls().unique() if side_named(cell) == side]
    )
    for column in (column for column, mark in marks.items() if mark.field in _WHO):
        won |= table.text(column).str.to_lowercase() == winners
    return won.fill_null(False)


def _with_winner(table: Table, pair: list[str], sides: Mapping[str, Family]) -> Table:
    """A result that is given once is the first side's, unless it is marked, or names a side."""
    own = {c: side for side in pair for c, m in sides[side].items() if m.field in ("won", "result")}
    given = own or {column: pair[0] for column in ("result", "won") if column in table}
    if "winner" in table or len(set(given.values())) != 1:
        return table
    column, side = next(iter(given.items()))
    sides[side].pop(column, None)
    texts, (other,) = table.labels(column), set(pair) - {side}
    words = texts.drop_nulls().unique().to_list()
    winners = {outcomes.WON: side, outcomes.DREW: "draw", outcomes.LOST: other}
    read = zip(words, outcomes.read_ranks(words), strict=True)
    names = {word: winners[rank] for word, rank in read if rank in winners}
    if set(pair) <= set(words) or not names.keys() >= set(words):  # such as 1, 2 and 0, or H, A, D
        names = {}
    return table.with_column("winner", texts.replace(names), table.sources_of(column)).without(
        column
    )


def _without_copies(table: Table) -> Table:
    """Exports that overlap hold a match twice, under its id and with the very same cells."""
    column = next((c for c in ("match_id", "id") if c in table), None)
    if not column or "id" not in squashed(table.headers[column]):
        return table
    cells = pl.DataFrame([table.frame[name] for name in table.headers])
    new = cells.to_struct().is_first_distinct() | table.frame[column].is_null()
    if copies := len(table) - int(new.sum()):
        log.warning("%s: left out %s that repeat a match.", table.name, count_of(copies, "row"))
    return replace(table, frame=table.frame.filter(new))


def _without_mirrored(table: Table) -> Table:
    """A table of players and their opponents may list each match twice, once from either side."""
    own, player = pl.col("team") != OPPONENT, pl.col("player")
    told = [
        pl.col(c).sort_by(player).cast(pl.String).str.join()
        for c in ("player", "team_score")
        if c in table
    ]
    if "winner" in table:
        told.append(player.filter(pl.col("winner") == pl.col("team")).min().alias("winner"))
    told += [pl.col(column).first() for column in ("started_at",) if column in table]
    matches = table.frame.group_by(GROUP, maintain_order=True).agg(
        *told, side=own.get(player.arg_min())
    )
    alike = [column for column in matches.columns if column not in (GROUP, "side")]
    # The first from one side pairs with the first from the other, and so on.
    matches = matches.with_columns(turn=pl.int_range(pl.len()).over(*alike, "side"))
    mirrors = matches.filter(~pl.struct(*alike, "turn").is_first_distinct())[GROUP]
    if len(mirrors) < len(matches) / 3:
        return table
    log.warning("%s lists matches from both sides, so each counts once.", table.name)
    return replace(table, frame=table.frame.filter(~pl.col(GROUP).is_in(mirrors.implode())))


def with_sides_columns(table: Table, families: Mapping[str, Family]) -> Table:
    """Beside a row for each player, red_score and blue_score give each team its own."""
    if "team" not in table or not families:
        return table
    teams = table.text("team")
    named = {team: side_named(team) for team in teams.drop_nulls().unique().head(_MOST_SIDES)}
    present = sorted(filter(None, set(named.values())))
    sides = teams.replace_strict(named, default=None, return_dtype=pl.String)
    for family, field in product(families.values(), ("team_score", "won")):
        marks = {c: mark for c, mark in family.items() if mark.field == field and not mark.seat}
        columns = {mark.side: column for column, mark in marks.items()}
        if not columns or not columns.keys() <= set(present):
            continue
        if len(columns) > 1:
            own = pl.coalesce(pl.when(sides == s).then(table.text(c)) for s, c in columns.items())
            sources = [table.headers[column] for column in columns.values()]
            table = table.with_column(field, pl.select(own).to_series(), sources)
        elif field == "won" and len(present) == 2 and not any(c in table for c in OUTCOMES):
            table = _with_winner(
                table, present, {s: marks if s in columns else {} for s in present}
            )
    return table


def repeats(table: Table) -> bool:
    """Whether most matches take several rows."""
    ids = table.text("match_id").drop_nulls()
    return len(ids) > 1 and ids.is_duplicated().sum() > len(ids) / 2
