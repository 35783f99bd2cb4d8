"""What every page shares: the template, the chart script and the look of a chart."""

import html
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

# Okabe and Ito's colours, which readers with any kind of colour blindness can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
INK, GREY, FAINT = "#1c2430", "#8a94a3", "#e3e7ec"


def templates(*packages: str) -> Environment:
    """A Jinja environment with the shared templates and those of these packages."""
    return Environment(
        loader=ChoiceLoader([PackageLoader(name) for name in (*packages, "tossup.pages")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def plotly_script() -> str:
    from plotly.offline import get_plotlyjs

    return str(get_plotlyjs())


def render(package: str, template: str, **values: Any) -> str:
    return templates(package).get_template(template).render(plotly_script=plotly_script, **values)


def chart(traces: list[dict[str, Any]], x: dict[str, Any], y: dict[str, Any]) -> dict[str, Any]:
    axis = {"gridcolor": FAINT, "zeroline": False, "automargin": True}
    layout = {
        "xaxis": axis | x,
        "yaxis": axis | y,
        "font": {"family": "system-ui, sans-serif", "size": 13, "color": INK},
        "margin": {"l": 10, "r": 10, "t": 40, "b": 10},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
    }
    return {
        "data": traces,
        "layout": layout,
        "config": {"displayModeBar": False, "responsive": True},
    }


def titled(text: str) -> dict[str, Any]:
    return {"title": {"text": text, "standoff": 10}}


def as_text(text: str) -> str:
    """Escape a label: Plotly would take tags for markup, and %{x} for a value."""
    return html.escape(text, quote=False).replace("%{", "%&#123;")
