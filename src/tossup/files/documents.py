"""Settings files in TOML."""

import tomllib
from typing import Any, TypeVar

from tossup.files.sources import Source, decode, read_bytes, source_name
from tossup.model.errors import InputError
from tossup.model.settings import Document

MAX_DOCUMENT_MIB = 1

Kind = TypeVar("Kind", bound=Document)


def read_document(source: Source, kind: type[Kind], **defaults: Any) -> Kind:
    name = source_name(source)
    text = decode(read_bytes(source, MAX_DOCUMENT_MIB), name)
    try:
        if (settings := tomllib.loads(text)) not in ({}, {"format": 1}):
            return kind(**defaults | settings)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except ValueError as error:
        curly = any(mark in text for mark in "\u201c\u201d")
        hint = '; use straight quotation marks (")' if curly else ""
        raise InputError(f"{name} is not valid TOML: {error}{hint}") from None
    except RecursionError:
        raise InputError(f"{name} is nested too deeply") from None
    # More likely a failed copy or a write that was cut off than a wish for every default.
    raise InputError(f"{name} holds no settings; fill it in, or leave the file out")
