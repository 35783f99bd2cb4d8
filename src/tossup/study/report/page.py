"""The page of a study."""

from itertools import groupby

from tossup.core.text import short
from tossup.pages.frame import render
from tossup.study.engine.study import Study
from tossup.study.engine.topics.rating_systems import SystemCurve
from tossup.study.report import charts as study_charts
from tossup.study.report import text as study_words


def study_page(study: Study, name: str, *, bare: bool = False) -> str:
    side_by_side: dict[tuple[str, str], dict[str, SystemCurve]] = {}
    for system in study.systems if len(study.systems) > 1 else ():
        for curve in system.curves:
            side_by_side.setdefault((curve.factor, curve.outcome), {})[system.name] = curve
    by_factor = groupby(study.findings, lambda finding: finding.factor)
    return render(
        __package__,
        "study.html",
        bare=bare,
        name=name,
        study=study,
        factors={factor: list(findings) for factor, findings in by_factor},
        side_by_side=side_by_side,
        words=study_words,
        charts=study_charts,
        short=short,
    )
