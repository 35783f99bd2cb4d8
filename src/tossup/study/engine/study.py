"""A whole study. This is the place to start reading."""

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
from tossup.study.engine.data.factors import lineups_of, observe, observe_sheet
from tossup.study.engine.data.observations import QUIT, STOP, Observations, Records, Sheet
from tossup.study.engine.findings import TWINS, Finding, find
from tossup.study.engine.statistics.regression import Clusters
from tossup.study.engine.statistics.verdicts import MATTERS
from tossup.study.engine.topics.abandonment import Waits, study_waits
from tossup.study.engine.topics.deciles import Decile, by_decile
from tossup.study.engine.topics.rating_systems import System, compare_systems
from tossup.study.engine.topics.stacks import Stacks, find_stacks
from tossup.study.engine.topics.stomps import Endings, endings, with_a_quitter

Progress = Callable[[float], None]

_THREADS = 2  # one for each outcome; more would only add to the peak of memory
_SAME = 0.99  # gaps that correlate like this are one number


@dataclass(frozen=True)
class Rules:
    smallest_effect: float = 0.01
    stop_s: float = STOP_S
    stomp_ratio: float = 0.5
    outcomes: Sequence[str] = ()  # none studies all that there are


@dataclass(frozen=True, kw_only=True)
class Study:
    rules: Rules
    rows: int
    players: int | None
    matches: int | None
    rates: Mapping[str, float]
    adjusted_for: Sequence[str]
    findings: Sequence[Finding]
    gaps_are_one: bool
    notes: Sequence[str]
    deciles: Sequence[Decile] = field(default_factory=list)
    systems: Sequence[System] = field(default_factory=list)
    with_a_quitter: Estimate | None = None
    endings: Endings | None = None
    stacks: Stacks | None = None
    waits: Waits | None = None


def study_history(
    records: Records,
    ratings: Mapping[str, Array],
    rules: Rules,
    tickets: TicketLog | None = None,
    notes: Sequence[str] = (),
    progress: Progress = lambda _: None,
) -> Study:
    """`ratings` holds each system's skills before each match, with the one to study first."""
    notes, skill = list(notes), next(iter(ratings.values()))
    lineups = lineups_of(records.history)
    everything = observe(records, skill, rules.stop_s, tickets, notes)
    seen = _narrowed(everything, rules, notes)
    clusters = Clusters(len(seen), seen.player, seen.match)
    progress(0.2)
    with _threads() as threads:
        study = _study(seen, clusters, rules, notes, threads, lambda x: progress(0.2 + 0.5 * x))
        gaps_matter = any(
            one.factor in TWINS and one.judgement.verdict == MATTERS for one in study.findings
        )
        stacks = None
        if STOP in everything.outcomes and records.history.rows["party_size"].max() > 1:
            stacks = threads.submit(
                find_stacks, records, lineups, everything, skill, clusters, notes
            )
        deciles = threads.submit(by_decile, seen, skill, clusters)
        systems = compare_systems(
            ratings, lineups, seen, clusters, rules.smallest_effect, gaps_matter, threads
        )
    progress(0.95)
    ended = endings(records.history, lineups, everything, rules.stomp_ratio)
    if ended is None:
        notes.append(
            "Stomps are left out: no match of two teams has a team_score or kills above 0."
        )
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


def study_sheet(
    sheet: Sheet,
    rules: Rules,
    tickets: TicketLog | None = None,
    notes: Sequence[str] = (),
    progress: Progress = lambda _: None,
) -> Study:
    seen, notes = observe_sheet(sheet), list(notes)
    if seen.player is None:
        notes.append("With no player column, the intervals assume that no player has two rows.")
    clusters = Clusters(len(seen), seen.player, seen.match)
    with _threads() as threads:
        study = _study(seen, clusters, rules, notes, threads, progress)
    skill = seen.backdrop.get("skill")
    return replace(
        study,
        deciles=by_decile(seen, skill.values, clusters) if skill else [],
        waits=None if tickets is None else study_waits(tickets),
    )


@contextmanager
def _threads() -> Iterator[Executor]:
    """The matrices are small, and BLAS's own threads would spend more time waiting than working."""
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(_THREADS) as threads:
        yield threads


def _narrowed(seen: Observations, rules: Rules, notes: Sequence[str]) -> Observations:
    wanted = rules.outcomes or seen.outcomes
    outcomes = {name: seen.outcomes[name] for name in wanted if name in seen.outcomes}
    if not outcomes:
        reasons = " ".join(note for note in notes if note.startswith(("Quits", "Stops")))
        raise InputError(f"there is no outcome to study. {reasons} Name one with --outcome COLUMN")
    return replace(seen, outcomes=outcomes)


def _study(
    seen: Observations,
    clusters: Clusters,
    rules: Rules,
    notes: list[str],
    threads: Executor,
    progress: Progress,
) -> Study:
    def count(ids: Array | None) -> int | None:
        return None if ids is None else int(np.count_nonzero(np.bincount(ids)))

    for name, events in seen.outcomes.items():
        if not _varies(events):
            notes.append(f"{name} is the same in every row. Check that it is being recorded.")
    return Study(
        rules=rules,
        rows=len(seen),
        players=count(seen.player),
        matches=count(seen.match),
        rates={name: float(np.nanmean(y, dtype=float)) for name, y in seen.outcomes.items()},
        adjusted_for=[name for name, c in seen.backdrop.items() if _varies(c.values)],
        findings=find(seen, clusters, rules.smallest_effect, threads, progress),
        gaps_are_one=_gaps_are_one(seen),
        notes=notes,
    )


def _varies(values: Array) -> bool:
    return bool(np.fmax.reduce(values) > np.fmin.reduce(values))


def _gaps_are_one(seen: Observations) -> bool:
    gaps = [c.values for name, c in seen.factors.items() if name in TWINS and c.labels is None]
    if len(gaps) < len(TWINS):
        return False
    sample = np.array([values[:: len(values) // 200_000 | 1] for values in gaps], float)
    sample = sample[:, ~np.isnan(sample).any(axis=0)]
    return sample.size > 2 and all(map(_varies, sample)) and bool(np.corrcoef(sample)[0, 1] > _SAME)
