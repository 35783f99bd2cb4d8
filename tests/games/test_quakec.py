"""The QuakeC module, compiled and run on both engines, against Python."""

import csv
import itertools
import random
import re

import pytest

from tests.games.quakec_mod import run_mod
from tossup import HandicapRule, Handicaps

ENGINES = {"darkplaces-server": "quake", "mvdsv": "quakeworld"}
PLAYERS = [f"p{number}" for number in range(12)]


@pytest.fixture(params=ENGINES)
def server(request, program, cli, tmp_path):
    def run(frames, *flags, settings=()):
        module = cli("handicap", "quakec", "--game", ENGINES[request.param], *flags).out
        spawns = "".join(
            f'{p} = spawn(); {p}.classname = "player"; {p}.netname = "{p}";' for p in PLAYERS
        )
        programs = program("fteqcc"), program(request.param)
        return run_mod(tmp_path, *programs, module, PLAYERS, [spawns, *frames], settings)

    return run


def numbers_in(output):
    parts = list(map(int, re.findall(rb"<< *(-?\d+)>>", output)))
    return [
        a + b / 1e4 + c / 1e8 for a, b, c in zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    ]


def a_match(rule):
    """Frames of kills, joins and departures, and the scales that Python gives after each."""
    rng, handicaps, frames, scales = random.Random(1), Handicaps(rule), [], []
    here, newcomers = {}, itertools.count()  # each slot's player

    def join(player):
        slot = rng.choice([slot for slot in PLAYERS if slot not in here])
        here[slot] = player
        handicaps.join(player)
        return f"Tossup_Join({slot});"

    for _ in range(40):
        code = ""
        for _ in range(8):
            slot, dice = rng.choice([*here] or PLAYERS), rng.random()
            if len(here) < 3 or (dice < 0.05 and len(here) < len(PLAYERS)):
                code += "tossup_return_by = time - 1;" + join(str(next(newcomers)))
            elif dice < 0.12:
                handicaps.leave(player := here.pop(slot))
                code += f"Tossup_Leave({slot}); {slot}.frags = 0;"
                code += join(player) if dice < 0.09 else ""
            else:
                killer = rng.choice(["world", slot, *here, *[min(here)] * 4])
                handicaps.kill(here.get(killer), here[slot])
                scorer, points = (slot, -1) if killer in ("world", slot) else (killer, 1)
                code += (
                    f"Tossup_Kill({killer}, {slot}); {scorer}.frags = {scorer}.frags + ({points});"
                )
        pairs = [rng.choices([*here], k=2) for _ in range(4)]
        for attacker, target in [*pairs, ("world", min(here)), (rng.choice(PLAYERS), min(here))]:
            code += f"show(Tossup_Scale({attacker}, {target}));"
            scales.append(handicaps.scale(here.get(attacker), here[target]))
        frames.append(code)
    return frames, scales


@pytest.mark.parametrize(
    ("rule", "flags", "settings"),
    [
        (HandicapRule(), [], []),
        (
            HandicapRule(factor=1.3, step=2, dead_zone=0, cap=40),
            ["--factor", 1.3, "--step", 2, "--dead-zone", 0, "--cap", 40],
            [],
        ),
        (HandicapRule(name="zscore"), ["--rule", "zscore"], []),
        (
            HandicapRule(name="zscore", factor=3),
            [],
            ["+set", "tossup_rule", "2", "+set", "tossup_factor", "3"],
        ),
    ],
    ids=["steady", "options", "zscore", "cvars"],
)
def test_it_agrees_with_python(server, rule, flags, settings):
    frames, scales = a_match(rule)
    assert len(set(scales)) > 30
    assert numbers_in(server(frames, *flags, settings=settings)) == pytest.approx(scales, rel=1e-5)


def test_its_final_scores_become_a_history(server, cli, tmp_path):
    joins = "".join(f"Tossup_Join({p});" for p in PLAYERS[:3])
    kills = "Tossup_Kill(p1, p0); Tossup_Kill(p0, p0); Tossup_Kill(world, p2);"
    kills += 'p1.frags = 1; p0.frags = -1; p1.netname = "=Bo b";'
    (log := tmp_path / "console.log").write_bytes(
        server([joins, kills, "Tossup_Finish(); Tossup_Finish();"])
    )
    assert cli("quake", "import", log, "-o", tmp_path / "h.csv", "--json").json["added"] == 1
    rows = csv.DictReader((tmp_path / "h.csv").read_text().splitlines())
    assert [
        (r["map"], r["player"], r["rank"], r["team_score"], r["kills"], r["deaths"]) for r in rows
    ] == [
        ("void", "'=Bo b", "1", "1", "1", "0"),
        ("void", "p2", "2", "0", "0", "1"),
        ("void", "p0", "3", "-1", "0", "2"),
    ]


@pytest.mark.parametrize("server", ["darkplaces-server"], indirect=True)
def test_teammates_are_not_scaled(server):
    joins = "".join(
        f"Tossup_Join({p}); {p}.team = {team};"
        for p, team in zip(PLAYERS, (5, 5, 14), strict=False)
    )
    shown = "p0.frags = 9; show(Tossup_Scale(p0, p1)); show(Tossup_Scale(p0, p2));"
    same, other = numbers_in(
        server([joins, shown], "--rule", "zscore", settings=["+teamplay", "1"])
    )
    assert other < same == 1
