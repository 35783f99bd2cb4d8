"""From a file to a study. A history without skills is rated first."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tossup.core.arrays import Array
from tossup.core.history import History
from tossup.core.text import count_of
from tossup.datasets.histories.columns import RATING
from tossup.datasets.ticket_logs import read_ticket_log
from tossup.rating.engine.parameters import RatingParameters
from tossup.rating.engine.ratings import Ratings, skills_before
from tossup.storage.sources import Source
from tossup.study.engine.data.observations import FlatTable
from tossup.study.engine.study import Study, StudySettings, study_history, study_table
from tossup.study.engine.topics.rating_systems import SKILL
from tossup.study.files import ReadOptions, read_input

_READING = 0.6  # of the time


def run_study(
    source: Source,
    request: ReadOptions,
    rules: StudySettings,
    ticket_log: Source | None = None,
    parameters: RatingParameters | None = None,
    progress: Callable[[float], None] = lambda _: None,
) -> Study:
    def studying(share: float) -> None:
        progress(_READING + (1 - _READING) * share)

    tickets = read_ticket_log(ticket_log, request.dates) if ticket_log else None
    read = read_input(source, request, lambda share: progress(_READING * share))
    table, notes, rules = read.table, read.notes, replace(rules, outcomes=read.outcomes)
    if isinstance(table, FlatTable):
        study = study_table(table, rules, tickets, notes, studying)
    else:
        if skipped := table.history.skipped:
            notes.append(f"Left out for a bad row: {count_of(skipped, 'match', 'matches')}.")
        ratings = ratings_in(table.history, parameters, notes)
        study = study_history(table, ratings, rules, tickets, notes, studying)
    progress(1.0)
    return study


def ratings_in(
    history: History, parameters: RatingParameters | None, notes: list[str]
) -> dict[str, Array]:
    """Each system's skills, with the one to study first."""
    recorded = dict(history.recorded_ratings)
    known = np.count_nonzero(~np.isnan(recorded[SKILL])) if SKILL in recorded else 0
    if known >= len(history.rows) / 2:
        first = {SKILL: recorded.pop(SKILL)}
        if unknown := len(history.rows) - known:
            notes.append(f"Rows whose skill is empty or not a number: {unknown:,}.")
        if parameters:
            notes.append("--params is not used, as the history has skills; add --column skill=")
    else:
        first = {"tossup": skills_before(Ratings(parameters), history)}
        lack = "Most rows have no skill" if known else "The history has no skill"
        notes.append(
            f"{lack}, so Tossup rated each match from the earlier ones. To study a rating of your "
            "own, name its column with --column skill=HEADER."
        )
    for header, skills in recorded.items():
        name = header.removeprefix(RATING)
        first[header if name in first or not name else name] = skills
    return first
