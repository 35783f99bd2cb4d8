"""Experiments' plans, in TOML."""

import textwrap

import tomlkit

from tossup.files.documents import read_document
from tossup.files.sources import Source
from tossup.files.toml_writing import as_keys
from tossup.files.writing import write_text
from tossup.model.experiments import Plan

_HEADING = (
    "# A switchback experiment. To change it, plan again; once it has started, leave it be.\n"
)
_BLOCKS_A_LINE = 24


def load_plan(source: Source) -> Plan:
    return read_document(source, Plan)


def save_plan(plan: Plan, target: Source) -> None:
    keys = as_keys(plan)
    lines = textwrap.fill(plan.schedule, _BLOCKS_A_LINE)
    keys["schedule"] = tomlkit.string(f"\n{lines}\n", multiline=True)
    write_text(target, _HEADING + tomlkit.dumps(keys))
