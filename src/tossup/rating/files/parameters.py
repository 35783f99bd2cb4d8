"""Rating parameters, in TOML."""

import tomli_w

from tossup.core.errors import InputError
from tossup.rating.engine.parameters import RatingParameters, as_document
from tossup.storage.documents import read_document
from tossup.storage.outputs import write_text
from tossup.storage.sources import Source


def load_parameters(source: Source) -> RatingParameters:
    """Read a file that `save_parameters` or a person wrote. What it leaves out has its default."""
    return read_document(source, RatingParameters)


def save_parameters(parameters: RatingParameters, target: Source) -> None:
    if not isinstance(parameters, RatingParameters):
        raise InputError(f"save_parameters takes the parameters first, not {parameters!r:.60}")
    document = {key: value for key, value in as_document(parameters).items() if value != {}}
    # The library would give every number of this curve a line of its own.
    curve = ", ".join(f"[{size:g}, {points!r}]" for size, points in document.pop("party_bonus"))
    head, tables = tomli_w.dumps(document).split("\n\n", 1)
    write_text(target, f"{head}\nparty_bonus = [{curve}]\n\n{tables}")
