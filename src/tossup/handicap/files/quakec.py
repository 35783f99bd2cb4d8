"""Fills in the QuakeC module."""

from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from tossup.core.errors import InputError
from tossup.handicap.engine.rules import DEFAULT_STEPS, MARK, STEADY, ZSCORE, HandicapRule

RULE_NUMBERS = {STEADY: 1, ZSCORE: 2}

_HOOKS = (
    ("progs.src", "after defs.qc", "this file"),
    ("T_Damage", "after the Quad Damage", "damage = damage * Tossup_Scale(attacker, targ);"),
    ("ClientConnect", "at its start", "Tossup_Join(self);"),
    ("ClientDisconnect", "at its start", "Tossup_Leave(self);"),
    ("ClientObituary", "at its start", "Tossup_Kill(attacker, targ);"),
    ("execute_changelevel", "at its start", "Tossup_Finish();"),
)


def hooks() -> list[str]:
    return [f"In {f'{place}, {where}:':40} {line}" for place, where, line in _HOOKS]


def quakec_module(rule: HandicapRule, quakeworld: bool) -> str:
    """It holds both rules. The one given is its default, and the other keeps its own defaults."""
    if rule.name == ZSCORE and rule.gaps == "raw":
        raise InputError(
            "--step is for the steady rule; a z-score's step is one standard deviation"
        )
    rules = {name: HandicapRule(name=name) for name in RULE_NUMBERS} | {rule.name: rule}
    environment = Environment(
        undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    environment.filters["number"] = lambda x: f"{x:.7f}".rstrip("0").rstrip(".")  # no exponents
    template = environment.from_string(files(__package__).joinpath("tossup.qc").read_text("utf-8"))
    return template.render(
        hooks=hooks(),
        mark=MARK,
        quakeworld=quakeworld,
        rule=RULE_NUMBERS[rule.name],
        steady=rules[STEADY],
        zscore=rules[ZSCORE],
        step=rules[STEADY].step or DEFAULT_STEPS["net"],
    )
