"""Where compiled code is kept between runs."""

import os
import tempfile
from pathlib import Path

import platformdirs


def cache_root() -> Path:
    return Path(os.environ.get("TOSSUP_CACHE_DIR") or platformdirs.user_cache_dir("tossup"))


def cache_folder(name: str) -> Path:
    """Raises OSError unless it can be written."""
    folder = cache_root().absolute() / name
    folder.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=folder).close()
    return folder
