"""Rating parameters, in TOML."""

import tomlkit

from tossup.core.errors import InputError
from tossup.rating.engine.parameters import RatingParameters, as_document
from tossup.storage.documents import read_document, tidied
from tossup.storage.outputs import write_text
from tossup.storage.sources import Source


def load_parameters(source: Source) -> RatingParameters:
    """Read a file that `save_parameters` or a person wrote. What it leaves out has its default."""
    return read_document(source, RatingParameters)


def save_parameters(parameters: RatingParameters, target: Source) -> None:
    if not isinstance(parameters, RatingParameters):
        raise InputError(f"save_parameters takes the parameters first, not {parameters!r:.60}")
    document = {key: value for key, value in as_document(parameters).items() if value != {}}
    document["party_bonus"] = [[tidied(size), points] for size, points in document["party_bonus"]]
    write_text(target, tomlkit.dumps(document))
