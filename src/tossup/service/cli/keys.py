"""tossup keys"""

from typing import Annotated, Literal

import typer

from tossup.service.cli.db import open_database
from tossup.terminal.options import AsJson, Db, SettingsFile
from tossup.terminal.output import aligned, print_json, print_lines, tell

app = typer.Typer(
    no_args_is_help=True,
    help="Make, list and revoke the service's keys.\n\nExample: tossup keys list",
)
Name = Annotated[str, typer.Argument(metavar="NAME", help="What the key is for.")]


@app.command()
def create(
    name: Name,
    role: Annotated[
        Literal["backend", "game-server", "read-only", "admin"],
        typer.Option(help="What the key may do."),
    ],
    db: Db = None,
    settings: SettingsFile = None,
    as_json: AsJson = False,
) -> None:
    """Make a key, and print it. Only its hash is stored.

    Example: tossup keys create lobby --role backend
    """
    from tossup.service.admin.keys import create_key

    with open_database(db, settings, create=True) as database:
        key = database.write(create_key, name, role)
    if as_json:
        print_json({"name": name, "role": role, "key": key})
    else:
        tell(f"Made the {role} key {name} in {database.name}. It is shown only now.")
        print_lines([key])


@app.command("list")
def show(db: Db = None, settings: SettingsFile = None, as_json: AsJson = False) -> None:
    """List the keys.

    Example: tossup keys list
    """
    from tossup.service.admin.keys import all_keys
    from tossup.service.common.ids import iso

    with open_database(db, settings) as database:
        keys = [
            (k.name, k.role, iso(k.created_at), iso(k.revoked_at)) for k in database.read(all_keys)
        ]
    if as_json:
        names = ("name", "role", "created_at", "revoked_at")
        print_json({"keys": [dict(zip(names, key, strict=True)) for key in keys]})
    else:
        rows = [(name, role, *((time or "")[:10] for time in times)) for name, role, *times in keys]
        print_lines(aligned([("Name", "Role", "Made", "Revoked"), *rows], "<<<<"))


@app.command()
def revoke(name: Name, db: Db = None, settings: SettingsFile = None) -> None:
    """Revoke a key. Running replicas refuse it within a second.

    Example: tossup keys revoke lobby
    """
    from tossup.service.admin.keys import revoke_key

    with open_database(db, settings) as database:
        database.write(revoke_key, name)
    tell(f"Revoked {name}.")
