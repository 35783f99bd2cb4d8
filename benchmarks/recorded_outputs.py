"""Checks that a refactoring changes no result and no stored byte.

    python -m benchmarks.recorded_outputs before    # on the old code: records into that folder
    python -m benchmarks.recorded_outputs before    # on the new code: compares with it

Names after the folder choose among the commands below. The last digit of a float may differ between
processors, so a recording is only good on its own machine, and none is kept in the repository.
"""

import json
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.measuring import ROOT

_CROWD = "--scenario launch --players 400 --days 0.5 --interval 120"
COMMANDS = {
    "matching": [
        "match {examples}/queue.csv --playlist 4v4 --running {examples}/running.csv",
        "match {examples}/kata-pool.csv --playlist {examples}/kata-ffa.toml",
        "match pool.csv --playlist 4v4 --playlist duel --playlist ffa",
        "match pool.csv --playlist 6v6",
        "match pool.csv --team-size 3-5",
    ],
    "teams": ["teams {examples}/club.csv --teams 3 --apart Ada,Bo"],
    "rating": [
        "ratings fit {examples}/history.csv -o fitted.toml",
        "ratings replay {examples}/history.csv --params fitted.toml --player Ada --save saved.json",
        "ratings compare {examples}/history.csv",
    ],
    "study": [
        f"simulate --playlist 4v4 {_CROWD} -o played.csv",
        "study played.csv --tickets played.tickets.csv",
        "simulate --playlist duel --tickets played.tickets.csv --interval 120",
    ],
    "experiments": [
        "experiment plan duel duel --days 2 --start 2027-01-04 -o plan.toml",
        "simulate --experiment plan.toml --players 300 --interval 300 -o trial.csv",
        "experiment analyze plan.toml trial.csv",
    ],
    "tuning": [f"tune --playlist duel {_CROWD} --players 60 --trials 3 --jobs 1 -o tuned.toml"],
    "handicap": [
        "handicap table {examples}/scoreboard.csv",
        "handicap simulate --strengths 3,2,1 --matches 20",
    ],
    "games": ["import {examples}/games.log {examples}/ktx.json -o club.csv --date 2026-03-14"],
    "maps": [
        "maps evolve --bot rifle:20,shotgun:80 --generations 3 --population 8 --kills 50 "
        "--jobs 1 --engine builtin -o maps"
    ],
}


def main() -> None:
    folder, *chosen = sys.argv[1:]
    Path(folder).mkdir(exist_ok=True)
    differing = []
    for name in chosen or COMMANDS:
        recording, now = Path(folder, f"{name}.json"), outputs(COMMANDS[name])
        if not recording.exists():
            recording.write_text(json.dumps(now))
        before = json.loads(recording.read_text())
        differing += [key for key in before | now if before.get(key) != now.get(key)]
    sys.exit("These differ:\n" + "\n".join(differing) if differing else None)


def outputs(commands: list[str]) -> dict[str, Any]:
    """Each command's JSON, and the lines of each file written, but for comments."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "pool.csv").write_text(varied_pool())
        found = {}
        for command in commands:
            words = shlex.split(command.format(examples=ROOT / "examples"))
            run = [sys.executable, "-m", "tossup", *words, "--json"]
            done = subprocess.run(run, cwd=folder, capture_output=True, text=True)
            if not done.stdout:
                sys.exit(done.stderr)
            found[command] = without_prose(json.loads(done.stdout))
        for path in Path(folder).rglob("*"):
            if path.suffix in (".csv", ".json", ".toml", ".jsonl"):
                lines = path.read_text().splitlines()
                found[path.name] = [line for line in lines if not line.startswith("#")]
        return found


def varied_pool() -> str:
    rows = ["id,skill,party,waited_s,ping_eu,ping_us,games_played,roles,avoid"]
    for n in range(300):
        party, role = f"g{n // 2}" * (n % 10 < 4), ("tank", "damage;support", "")[n % 3]
        pings = f"{20 + n * 13 % 90},{20 + n * 29 % 140}"
        rows.append(
            f"p{n},{900 + n * 677 % 1200},{party},{n % 70},{pings},{n % 40},{role},p{n + 7}"
        )
    return "\n".join(rows)


def without_prose(value: Any) -> Any:
    """Sentences may be reworded, and times vary."""
    if isinstance(value, dict):
        return {key: without_prose(item) for key, item in value.items() if key not in _TIMES}
    if isinstance(value, list):
        return list(map(without_prose, value))
    return None if isinstance(value, str) and " " in value else value


_TIMES = {"pass_s", "seconds", "elapsed_s", "took_s"}

if __name__ == "__main__":
    main()
