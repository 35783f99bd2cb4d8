"""Small logs, written line by line."""


def start(kind=0, more="", at="0:00"):
    return [f"{at} InitGame: \\mapname\\dm1\\g_gametype\\{kind}{more}"]


def info(slot, name, team=0, more="", at="0:00"):
    return [f"{at} ClientUserinfoChanged: {slot} n\\{name}\\t\\{team}\\model\\sarge\\hc\\100{more}"]


def enter(slot, name, team=0, more="", at="0:00"):
    return [
        f"{at} ClientConnect: {slot}",
        *info(slot, name, team, more, at),
        f"{at} ClientBegin: {slot}",
    ]


def kill(by, of, at="1:00", cause="MOD_RAILGUN", number=10):
    return [f"{at} Kill: {by} {of} {number}: Somebody killed Somebody by {cause}"]


def finish(*scores, at="5:00", teams=None):
    lines = [
        f"{at} Exit: Timelimit hit.",
        *([f"{at} red:{teams[0]}  blue:{teams[1]}"] if teams else []),
    ]
    return lines + [f"{at} score: {n}  ping: 0  client: {slot} X" for slot, n in enumerate(scores)]


def shut(at="5:10"):
    return [f"{at} ShutdownGame:", f"{at} {'-' * 60}"]


def duel(a="Ada", b="Bo", at="1:00"):
    """The first wins by 2 to 1."""
    fights = kill(0, 1, at) + kill(1, 0, "2:00") + kill(0, 1, "3:00")
    return start() + enter(0, a) + enter(1, b) + fights + finish(2, 1) + shut()


def as_bytes(lines):
    return "".join(f"  {line}\n" for line in lines).encode()


def cells(rows, *columns):
    return [tuple(row[column] for column in columns) for row in rows]


def skipped(report):
    return {one["reason"]: one["games"] for one in report["skipped"]}
