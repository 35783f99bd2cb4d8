"""The simulator's figures, as people read them."""

from tossup.simulation.engine.figures import Group, Mean

# For each figure: its name, its heading where room is short (or none), and its form.
SHOWN = {
    "players": ("Players", "Players", ",.0f"),
    "wait_s": ("Mean wait, s", "Wait", ".1f"),
    "wait_p95_s": ("95th percentile of waits, s", "95%", ".0f"),
    "gave_up": ("Gave up or expired", "Gave up", ".1%"),
    "team_gap": ("Team gap, as rated", "Team gap", ".1f"),
    "true_team_gap": ("Team gap, in hidden skill", "Hidden", ".1f"),
    "personal_gap": ("Personal gap, as rated", "Personal", ".0f"),
    "ping": ("Ping, ms", "Ping", ".1f"),
    "quit": ("Quit the match", "Quit", ".2%"),
    "stop": ("Stopped after it", "Stop", ".1%"),
    "gap_quit": ("Quits that gaps add", "", ".2%"),
    "harm": ("Quits and stops that matchmaking adds", "", ".2%"),
    "matches_per_player": ("Matches for each player", "Matches", ".2f"),
}


def group_name(group: Group) -> str:
    kind, name = group
    return {"overall": "Everyone", "decile": f"Decile {name}"}.get(kind, str(name))


def with_margin(mean: Mean | None, sign: str, form: str) -> str:
    if mean is None:
        return ""
    margin = "" if mean.high is None else f" ± {mean.high - mean.value:{form}}"
    return f"{mean.value:{sign}{form}}{margin}{(star(mean) or ' ') if sign else ''}"


def star(mean: Mean) -> str:
    return (
        "*" if mean.low is not None and mean.high is not None and mean.low * mean.high > 0 else ""
    )
