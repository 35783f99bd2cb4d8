"""Experiments' plans, in TOML."""

import textwrap

import tomlkit

from tossup.experiments.engine.plan import Plan
from tossup.storage.documents import as_keys, read_document
from tossup.storage.outputs import write_text
from tossup.storage.sources import Source

_HEADING = "# A switchback experiment. Do not edit it: to change anything, make a new plan.\n"
_BLOCKS_A_LINE = 24


def load_plan(source: Source) -> Plan:
    return read_document(source, Plan)


def save_plan(plan: Plan, target: Source) -> None:
    keys = as_keys(plan)
    lines = textwrap.fill(plan.schedule, _BLOCKS_A_LINE)
    keys["schedule"] = tomlkit.string(f"\n{lines}\n", multiline=True)
    write_text(target, _HEADING + tomlkit.dumps(keys))
