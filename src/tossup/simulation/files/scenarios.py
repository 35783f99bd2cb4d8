"""Scenario files, and those that ship with the package."""

import os
from pathlib import Path

import tomlkit

from tossup.core.errors import InputError
from tossup.simulation.engine.scenario import Scenario
from tossup.storage.documents import as_keys, inline, read_document
from tossup.storage.sources import Source

_SHIPPED = Path(__file__).with_name("presets")


def scenario_files() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_SHIPPED.glob("*.toml"))}


def scenario_text(scenario: Scenario) -> str:
    """With each region on a line."""
    keys = as_keys(scenario)
    if "regions" in keys:
        regions = tomlkit.array().multiline(True)
        regions.extend(map(inline, keys["regions"]))
        keys["regions"] = regions
    return tomlkit.dumps(keys)


def load_scenario(source: Source) -> Scenario:
    """Read a scenario from a TOML file, or take one that is shipped by its name."""
    path, shipped = Path(source), scenario_files()
    if not os.path.isfile(path) and str(path).casefold() in shipped:  # noqa: PTH113 (never raises)
        path = shipped[str(path).casefold()]
    elif not os.path.lexists(path):
        raise InputError(f"{path} is neither a file nor a scenario ({', '.join(shipped)})")
    return read_document(path, Scenario, name=path.stem)
