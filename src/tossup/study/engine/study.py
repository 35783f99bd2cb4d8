"""A whole study, from a history or a flat table. This is the place to start reading."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np
from threadpoolctl import threadpool_limits

from tossup.core.arrays import Array
from tossup.core.errors import InputError
from tossup.core.estimates import Estimate
from tossup.core.history import STOP_S
from tossup.core.ticket_log import TicketLog
from tossup.study.engine.data.factors import lineups_of, observe, observe_table
from tossup.study.engine.data.observations import QUIT, STOP, FlatTable, FullHistory, Observations
from tossup.study.engine.findings import OTHER_GAP, Finding, find
from tossup.study.engine.statistics.regression import Clusters
from tossup.study.engine.statistics.verdicts import MATTERS
from tossup.study.engine.topics.abandonment import Abandonment, study_waits
from tossup.study.engine.topics.deciles import Decile, by_decile
from tossup.study.engine.topics.rating_systems import SystemResult, compare_systems
from tossup.study.engine.topics.stacks import Stacks, find_stacks
from tossup.study.engine.topics.stomps import Endings, endings, with_a_quitter

Progress = Callable[[float], None]

_THREADS = 2  # one for each outcome; more would only add to the peak of memory
_SAME_GAP_CORRELATION = 0.99  # two gaps with this correlation are treated as one


@dataclass(frozen=True)
class StudySettings:
    smallest_effect: float = 0.01  # the smallest effect of interest, as a probability
    stop_s: float = STOP_S
    stomp_ratio: float = 0.5
    outcomes: Sequence[str] = ()  # empty for all that the data have


@dataclass(frozen=True, kw_only=True)
class Study:
    rules: StudySettings
    rows: int
    players: int | None
    matches: int | None
    rates: Mapping[str, float]
    adjusted_for: Sequence[str]
    findings: Sequence[Finding]
    gaps_are_one: bool
    notes: Sequence[str]
    deciles: Sequence[Decile] = field(default_factory=list)
    systems: Sequence[SystemResult] = field(default_factory=list)
    with_a_quitter: Estimate | None = None
    endings: Endings | None = None
    stacks: Stacks | None = None
    waits: Abandonment | None = None


def study_history(
    records: FullHistory,
    ratings: Mapping[str, Array],
    rules: StudySettings,
    tickets: TicketLog | None = None,
    notes: Sequence[str] = (),
    progress: Progress = lambda _: None,
) -> Study:
    """`ratings` holds each system's skills before each match, with the one to study first."""
    notes, skill = list(notes), next(iter(ratings.values()))
    lineups = lineups_of(records.history)
    everything = observe(records, skill, rules.stop_s, tickets, notes)
    data = _chosen_outcomes(everything, rules, notes)
    clusters = Clusters(len(data), data.player, data.match)
    progress(0.2)
    with _threads() as threads:
        study = _study(data, clusters, rules, notes, threads, lambda x: progress(0.2 + 0.5 * x))
        gaps_matter = any(
            one.factor in OTHER_GAP and one.judgement.verdict == MATTERS for one in study.findings
        )
        stacks = None
        if STOP in everything.outcomes and records.history.rows["party_size"].max() > 1:
            stacks = threads.submit(
                find_stacks, records, lineups, everything, skill, clusters, notes
            )
        deciles = threads.submit(by_decile, data, skill, clusters)
        systems = compare_systems(
            ratings, lineups, data, clusters, rules.smallest_effect, gaps_matter, threads
        )
    progress(0.95)
    ended = endings(records.history, lineups, everything, rules.stomp_ratio)
    if ended is None:
        notes.append("Stomps are left out: no two-team match has a team_score or kills above 0.")
    quits = everything.outcomes.get(QUIT)
    return replace(
        study,
        notes=notes,
        deciles=deciles.result(),
        systems=systems,
        with_a_quitter=None if quits is None else with_a_quitter(lineups, quits),
        endings=ended,
        stacks=stacks.result() if stacks else None,
        waits=None if tickets is None else study_waits(tickets),
    )


def study_table(
    table: FlatTable,
    rules: StudySettings,
    tickets: TicketLog | None = None,
    notes: Sequence[str] = (),
    progress: Progress = lambda _: None,
) -> Study:
    data, notes = observe_table(table), list(notes)
    if data.player is None:
        notes.append("With no player column, the intervals assume that no player has two rows.")
    clusters = Clusters(len(data), data.player, data.match)
    with _threads() as threads:
        study = _study(data, clusters, rules, notes, threads, progress)
    skill = data.covariates.get("skill")
    return replace(
        study,
        deciles=by_decile(data, skill.values, clusters) if skill else [],
        waits=None if tickets is None else study_waits(tickets),
    )


@contextmanager
def _threads() -> Iterator[Executor]:
    """The matrices are small, and BLAS's own threads would spend more time waiting than working."""
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(_THREADS) as threads:
        yield threads


def _chosen_outcomes(
    data: Observations, rules: StudySettings, notes: Sequence[str]
) -> Observations:
    wanted = rules.outcomes or data.outcomes
    outcomes = {name: data.outcomes[name] for name in wanted if name in data.outcomes}
    if not outcomes:
        reasons = " ".join(note for note in notes if note.startswith(("Quits", "Stops")))
        raise InputError(f"there is no outcome to study. {reasons} Name one with --outcome COLUMN")
    return replace(data, outcomes=outcomes)


def _study(
    data: Observations,
    clusters: Clusters,
    rules: StudySettings,
    notes: list[str],
    threads: Executor,
    progress: Progress,
) -> Study:
    def count(ids: Array | None) -> int | None:
        return None if ids is None else int(np.count_nonzero(np.bincount(ids)))

    for name, events in data.outcomes.items():
        if not _varies(events):
            notes.append(f"{name} is the same in every row. Check that it is being recorded.")
    return Study(
        rules=rules,
        rows=len(data),
        players=count(data.player),
        matches=count(data.match),
        rates={name: float(np.nanmean(y, dtype=float)) for name, y in data.outcomes.items()},
        adjusted_for=[name for name, c in data.covariates.items() if _varies(c.values)],
        findings=find(data, clusters, rules.smallest_effect, threads, progress),
        gaps_are_one=_gaps_are_one(data),
        notes=notes,
    )


def _varies(values: Array) -> bool:
    return bool(np.fmax.reduce(values) > np.fmin.reduce(values))


def _gaps_are_one(data: Observations) -> bool:
    gaps = [c.values for name, c in data.factors.items() if name in OTHER_GAP and c.labels is None]
    if len(gaps) < len(OTHER_GAP):
        return False
    sample = np.array([values[:: len(values) // 200_000 | 1] for values in gaps], float)
    sample = sample[:, ~np.isnan(sample).any(axis=0)]
    comparable = sample.size > 2 and all(map(_varies, sample))
    return comparable and bool(np.corrcoef(sample)[0, 1] > _SAME_GAP_CORRELATION)
