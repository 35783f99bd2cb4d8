"""Where compiled code is kept between runs."""

import os
import tempfile
from pathlib import Path

import platformdirs


def cache_root() -> Path:
    return Path(os.environ.get("TOSSUP_CACHE_DIR") or platformdirs.user_cache_dir("tossup"))


def cache_folder(name: str) -> Path:
    """A folder to write to, or else OSError. To only read, look under `cache_root`."""
    folder = cache_root().absolute() / name
    folder.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=folder).close()
    return folder
