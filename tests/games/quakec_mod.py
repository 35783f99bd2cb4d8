"""The least mod and map on which a Quake server runs, with a script in place of players."""

import struct
import subprocess

from tests.servers import free_port

# The engines fix these names and their order. Q is for Quake alone, and W for QuakeWorld.
_GLOBALS = """entity self other world; float time frametime; W entity newmis; float force_retouch;
string mapname; Q float deathmatch coop teamplay; float serverflags total_secrets total_monsters
found_secrets killed_monsters PARMS; vector v_forward v_up v_right; float trace_allsolid
trace_startsolid trace_fraction; vector trace_endpos trace_plane_normal; float trace_plane_dist;
entity trace_ent; float trace_inopen trace_inwater; entity msg_entity"""
_FUNCTIONS = """main StartFrame PlayerPreThink PlayerPostThink ClientKill ClientConnect
PutClientInServer ClientDisconnect SetNewParms SetChangeParms""".split()  # noqa: SIM905
_FIELDS = """float modelindex; vector absmin absmax; float ltime; W float lastruntime;
float movetype solid; vector origin oldorigin velocity angles avelocity; Q vector punchangle;
string classname model; float frame skin effects; vector mins maxs size;
void() touch use think blocked; float nextthink; entity groundentity; float health frags weapon;
string weaponmodel; float weaponframe currentammo ammo_shells ammo_nails ammo_rockets ammo_cells
items takedamage; entity chain; float deadflag; vector view_ofs; float button0 button1 button2
impulse fixangle; vector v_angle; Q float idealpitch; string netname; entity enemy; float flags
colormap team max_health teleport_time armortype armorvalue waterlevel watertype ideal_yaw
yaw_speed; entity aiment goalentity; float spawnflags; string target targetname; float dmg_take
dmg_save; entity dmg_inflictor owner; vector movedir; string message; float sounds;
string noise noise1 noise2 noise3"""
_BUILTINS = """
entity() spawn = #14;
entity(entity start, .string field, string value) find = #18;
string(string name) precache_model = #20;
void(string text) dprint = #25;
string(float number) ftos = #26;
float(float number) floor = #37;
float(string name) cvar = #45;
void(string command) localcmd = #46;
void(string name, string value) cvar_set = #72;
string(entity client, string key) infokey = #80;
"""
# One call prints a number as its whole part and its millionths and so on, past ftos's precision.
_SHOW = """
void(float x) show =
{
    local float i, whole;
    cvar_set("developer", "1");
    i = 0;
    while (i < 3)
    {
        whole = floor(x);
        tossup_print("<<", ftos(whole), ">>", "\\n");
        x = (x - whole) * 10000;
        i = i + 1;
    }
    cvar_set("developer", "0");
};
"""


def _declared(text, dot, dialect):
    for group in text.replace("PARMS", " ".join(f"parm{n}" for n in range(1, 17))).split(";"):
        words = group.split()
        if words[0] not in "QW" or words.pop(0) == dialect:
            yield from (f"{dot}{words[0]} {name};" for name in words[1:])


def _empty_map():
    box = (-512,) * 3 + (512,) * 3
    lumps = {
        0: b'{ "classname" "worldspawn" }\0',
        1: struct.pack("<4fi", 0, 0, 1, 0, 2),
        5: struct.pack("<i2h6h2H", 0, -2, -1, *box, 0, 0),
        9: struct.pack("<i2h", 0, -1, -2),
        10: b"".join(struct.pack("<2i6h2H4B", n, -1, *box, *[0] * 6) for n in (-2, -1)),
        14: struct.pack("<9f7i", *box, *[0] * 7, 1, 0, 0),
    }
    head, body = struct.pack("<i", 29), b""
    for lump in (lumps.get(number, b"") for number in range(15)):
        head += struct.pack("<2i", 124 + len(body), len(lump))
        body += lump + b"\0" * (-len(lump) % 4)
    return head + body


def run_mod(folder, compiler, engine, module, entities, frames, settings=()):
    """What the server prints, when each frame runs one piece of QuakeC."""
    quakeworld = "mvdsv" in engine
    dialect, game = ("W", folder / "qw") if quakeworld else ("Q", folder / "id1")
    (game / "maps").mkdir(parents=True)
    (game / "maps" / "void.bsp").write_bytes(_empty_map())
    defs = [*_declared(_GLOBALS, "", dialect), *(f"void() {name};" for name in _FUNCTIONS)]
    defs += ["void end_sys_globals;", *_declared(_FIELDS, ".", dialect), "void end_sys_fields;"]
    script = [f"entity {name};" for name in entities] + ["float tick;", _SHOW]
    script += [f"void() {name} = {{}};" for name in _FUNCTIONS if name != "StartFrame"]
    script += [
        'void() worldspawn = { precache_model("progs/player.mdl"); ftos(0); };'
        if quakeworld
        else "void() worldspawn = { ftos(0); };"
    ]
    steps = (
        f"if (tick == {at}) {{ {code} }}"
        for at, code in enumerate([*frames, 'localcmd("quit\\n");'], 1)
    )
    script += ["void() StartFrame = { tick = tick + 1;", *steps, "};"]
    output = "qwprogs.dat" if quakeworld else "progs.dat"
    sources = {
        "defs.qc": "\n".join(defs) + _BUILTINS,
        "tossup.qc": module,
        "script.qc": "\n".join(script),
    }
    for name, text in {**sources, "progs.src": "\n".join([output, *sources])}.items():
        (game / name).write_text(text + "\n")
    built = subprocess.run([compiler], cwd=game, capture_output=True, text=True, timeout=60)
    assert built.returncode == 0 and "tossup.qc:" not in built.stdout, built.stdout

    private = ["-ip", "127.0.0.1", "-port", str(free_port())]
    private += [] if quakeworld else ["-nohome", "+sv_public", "0", "+net_address_ipv6", "::1"]
    command = [engine, "-basedir", folder, *private, *settings, "+map", "void"]
    done = subprocess.run(
        command,
        cwd=folder,
        env={"HOME": str(folder)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stdout
    return done.stdout
