"""Pins everything that programs may rely on. A released line may be added to, but never lost.

After a change on purpose: UPDATE_SURFACE=1 pytest tests/cli/test_surface.py
"""

import inspect
import os
from pathlib import Path

import pydantic
import typer

import tossup
from tests.conftest import ROOT
from tossup import client
from tossup.cli import app
from tossup.protocol import EVENT_TYPES
from tossup.service.errors import PROBLEMS
from tossup.service.runtime.app import App
from tossup.service.settings import Settings

SNAPSHOT = Path(__file__).with_name("surface.txt")
HISTORY = ROOT / "examples" / "history.csv"
POOL = "id,skill\na,1500\nb,1500\nc,1500\nd,1500\n"


def python_lines():
    for name in tossup.__all__:
        thing = getattr(tossup, name)
        if inspect.isclass(thing) and issubclass(thing, Exception):
            yield f"python {name} < {', '.join(base.__name__ for base in thing.__bases__)}"
            continue
        if inspect.isclass(thing) and issubclass(thing, pydantic.BaseModel):
            schema = thing.model_json_schema()
            for table, keys in {name: schema, **schema.get("$defs", {})}.items():
                yield from (f"settings {table}.{key}" for key in keys.get("properties", ()))
            continue
        if thing is tossup.History:  # read_history makes it, and its tables are not public
            history = tossup.read_history(HISTORY)
            yield from (
                f"python History.{key}" for key in ("match_ids", "skipped") if hasattr(history, key)
            )
            continue
        for at, given in enumerate(inspect.signature(thing).parameters.values()):
            place = "by name" if given.kind == given.KEYWORD_ONLY else f"at {at}"
            default = "" if given.default is given.empty else f" = {given.default!r}"
            if not given.name.startswith("_"):
                yield f"python {name}({given.name}{default}) {place}"
        members = vars(thing) if inspect.isclass(thing) else {}
        for member, value in members.items():
            if not member.startswith("_") and not inspect.ismemberdescriptor(value):
                if inspect.isfunction(value):
                    member += f"({', '.join(list(inspect.signature(value).parameters)[1:])})"
                yield f"python {name}.{member}"


def flag_lines(command, path):
    yield from (f"command {path} {flag}" for given in command.params for flag in given.opts)
    for name, inner in getattr(command, "commands", {}).items():
        yield from flag_lines(inner, f"{path} {name}")


def service_lines():
    schema = App().openapi()
    for path, operations in schema["paths"].items():
        for method, operation in operations.items():
            route = f"route {method.upper()} {path}"
            yield from (f"{route} for {role}" for role in operation.get("x-roles", ["anyone"]))
            yield from (f"{route} {given['name']}" for given in operation.get("parameters", ()))
    for name, body in schema["components"]["schemas"].items():
        yield from (f"body {name}.{key}" for key in body.get("properties", ()))
    yield from (f"settings service.{key}" for key in Settings.model_fields)
    yield from (f"event {kind}" for kind in EVENT_TYPES)
    yield from (f"problem {code} {status}" for code, (status, _) in PROBLEMS.items())
    yield from (f"client {name}" for name in client.__all__)
    for name, method in inspect.getmembers(client.Client, inspect.isfunction):
        if name == "__init__" or not name.startswith("_"):
            _, *parameters = inspect.signature(method).parameters
            yield f"client Client.{name}({', '.join(parameters)})"


def key_lines(value, path):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield f"json {path}.{key}"
            yield from key_lines(inner, f"{path}.{key}")
    elif isinstance(value, list) and value:
        yield from key_lines(value[0], path + "[]")


def test_the_public_surface_changes_only_on_purpose(cli, write):
    pool, running = write(POOL), write("match_id,team,id,skill\nm,1,z,1500\n", "running.csv")
    db = ["--db", pool.with_name("tossup.db")]
    played, log = pool.with_name("played.csv"), pool.with_name("played.tickets.csv")
    small = ["--scenario", "launch", "--players", 400, "--days", 0.5, "--interval", 120]
    plan, trial = pool.with_name("plan.toml"), pool.with_name("trial.csv")
    cli("experiment", "plan", "duel", "duel", "--days", 2, "--start", "2027-01-04", "-o", plan)
    cli("simulate", "--experiment", plan, "--players", 300, "--interval", 300, "-o", trial)
    bots = ["--bot", "rifle:20,rifle:80"]
    search = ["--generations", 1, "--population", 8, "--kills", 50, "--jobs", 1]
    commands = {
        "simulate": ["--playlist", "4v4", *small, "-o", played],
        "tune": [
            "--playlist",
            "duel",
            *small,
            "--players",
            60,
            "--trials",
            2,
            "--fresh-runs",
            2,
            "--jobs",
            1,
            "-o",
            pool.with_name("tuned.toml"),
        ],
        "experiment plan": ["duel", "duel", "-o", pool.with_name("other.toml")],
        "experiment analyze": [plan, trial],
        "study": [played, "--tickets", log],
        "match": [pool, "--playlist", "duel", "--running", running, "--ratings", HISTORY],
        "teams": [pool, "--ratings", HISTORY],
        "ratings replay": [HISTORY, "--player", "Ada"],
        "ratings fit": [HISTORY, "-o", pool.with_name("fitted.toml")],
        "ratings compare": [HISTORY],
        "ratings record": [pool.with_name("club.csv"), "a", "b"],
        "handicap table": [write("player,frags\nATTACKER,1\nTARGET,0\n", "board.csv")],
        "handicap simulate": ["--strengths", "3,2,1", "--matches", 10, "--factor", 2],
        "import": [ROOT / "examples" / "games.log", "-o", pool.with_name("imported.csv")],
        "quake import": [ROOT / "examples" / "games.log", "-o", pool.with_name("quake.csv")],
        "maps evolve": [*bots, *search, "--engine", "builtin", "-o", pool.with_name("maps")],
        "maps judge": ["arena", *bots, "--kills", 50],
        "maps export": ["arena", "-o", pool.with_name("maps")],
        "keys create": ["lobby", "--role", "backend", *db],
        "keys list": db,
        "experiment status": db,
        "db import": [HISTORY, *db],
        "db backup": [pool.with_name("backup.db"), *db],
    }
    lines = {*python_lines(), *service_lines(), *flag_lines(typer.main.get_command(app), "tossup")}
    for name, arguments in commands.items():
        lines.update(key_lines(cli(*name.split(), *arguments, "--json").json, name))
    if os.environ.get("UPDATE_SURFACE"):
        SNAPSHOT.write_text("".join(line + "\n" for line in sorted(lines)))
    assert sorted(lines) == SNAPSHOT.read_text().splitlines()
