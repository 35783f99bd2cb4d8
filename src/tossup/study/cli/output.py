"""What tossup study prints."""

import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

from tossup.core.text import listed, short
from tossup.study.engine.cost_curves import CostProposal
from tossup.study.engine.findings import Finding
from tossup.study.engine.statistics.verdicts import MATTERS, Judgement
from tossup.study.engine.study import Study
from tossup.study.report import text as words
from tossup.terminal.output import aligned

_WIDTH = 100
_STACKS_SHOWN = 3
# A field's name is its key in the JSON, which is public, except for these.
_JSON_KEYS = {"impact": "toll", "points": "tenths", "survival": "patience"}


def as_json(study: Study, costs: CostProposal | None) -> dict[str, Any]:
    return {
        "findings": [_finding(finding) for finding in study.findings],
        "rows": study.rows,
        "players": study.players,
        "matches": study.matches,
        "rates": study.rates,
        "smallest_effect": study.rules.smallest_effect,
        "stop_hours": study.rules.stop_s / 3600,
        "adjusted_for": study.adjusted_for,
        "with_a_quitter": _plain(study.with_a_quitter),
        "deciles": [asdict(decile) for decile in study.deciles],
        "systems": [_plain(system) for system in study.systems],
        "stacks": _plain(study.stacks),
        "endings": _plain(study.endings),
        "waits": _plain(study.waits),
        "costs": costs and costs.curves,
        "warnings": [system.warning for system in study.systems if system.warning],
        "notes": [*words.gap_overlaps(study), *study.notes, *(costs.notes if costs else ())],
    }


def as_lines(study: Study, costs: CostProposal | None) -> Iterator[str]:
    yield words.scope(study)
    yield from _paragraph([words.headline(study)])
    yield ""
    yield from _verdicts(study.findings)
    mattering = [one for one in study.findings if one.judgement.verdict == MATTERS]
    yield from _paragraph([*map(words.sentence, mattering), *words.gap_overlaps(study)])
    yield from _paragraph(f"Warning: {one.warning}" for one in study.systems if one.warning)
    if study.deciles:
        yield ""
        yield from _deciles(study)
    yield from _paragraph(_topics(study))
    yield from _paragraph(f"Note: {note}" for note in study.notes)
    if costs:
        changed = listed(costs.curves) if costs.curves else "none, so the playlist is as it was"
        yield from _paragraph([f"New cost curves: {changed}.", *costs.notes])


def _finding(finding: Finding) -> dict[str, Any]:
    return {
        "factor": finding.factor,
        "outcome": finding.outcome,
        **_judgement(finding.judgement),
        "p_value": finding.p_value,
        "rows": finding.rows,
        "events": finding.events,
        "raw_slope": _plain(finding.raw_slope),
        "with_other_gap_fixed": finding.alone and _judgement(finding.alone),
        "sentence": words.sentence(finding),
        "curve": [asdict(bucket) for bucket in finding.curve],
    }


def _judgement(judged: Judgement) -> dict[str, Any]:
    return {
        "verdict": judged.verdict,
        "effect": _plain(judged.effect),
        "between": judged.between,
        "accounts_for": _plain(judged.accounts_for),
        "bend": judged.bend,
        "limit": judged.limit,
    }


def _plain(record: Any) -> Any:
    return record and asdict(record, dict_factory=lambda p: {_JSON_KEYS.get(k, k): v for k, v in p})


def _verdicts(findings: Iterable[Finding]) -> list[str]:
    rows = [
        ["Factor", "Outcome", "Verdict", "Effect, points", "Over", "Accounts for", "Bend", "Limit"]
    ]
    for finding in findings:
        judged = finding.judgement
        effect, count = judged.effect, judged.accounts_for
        size = effect and f"{100 * effect.value:+z.1f} ± {100 * (effect.high - effect.value):.1f}"
        over = " to ".join(x if isinstance(x, str) else short(x) for x in judged.between or ())
        row = [finding.factor, finding.outcome, judged.verdict, size or "", over]
        row.append(f"{count.value:,.0f}" if count else "")
        rows.append(row + ["" if x is None else short(x) for x in (judged.bend, judged.limit)])
    return aligned(rows, "<<<>>>>>")


def _deciles(study: Study) -> list[str]:
    rows = [["Skill decile", *(str(one.decile) for one in study.deciles)]]
    shares = {"won": [one.won for one in study.deciles]}
    for outcome in study.rates:
        rates = (one.rates[outcome] for one in study.deciles)
        shares[outcome] = [rate.value if rate else None for rate in rates]
    for name, found in shares.items():
        if any(share is not None for share in found):
            rows.append([name, *("" if share is None else f"{share:.1%}" for share in found)])
    return aligned(rows, "<" + ">" * len(study.deciles))


def _topics(study: Study) -> Iterator[str]:
    if wins := [f"{s.favourite_wins:.1%} by {s.name}" for s in study.systems if s.favourite_wins]:
        yield f"Favourites win {listed(wins)}."
    if study.with_a_quitter:
        yield words.quitters(study.with_a_quitter)
    if study.endings:
        yield words.stomps(study.endings)
    if study.stacks:
        worst = ["+".join(party.players) for party in study.stacks.parties[:_STACKS_SHOWN]]
        yield words.stacked(study.stacks) + (f" The worst: {'; '.join(worst)}." if worst else "")
    if study.waits:
        yield words.giving_up(study.waits)


def _paragraph(sentences: Iterable[str]) -> Iterator[str]:
    for at, sentence in enumerate(sentences):
        if not at:
            yield ""
        yield from textwrap.wrap(sentence, _WIDTH, subsequent_indent="  ", break_on_hyphens=False)
