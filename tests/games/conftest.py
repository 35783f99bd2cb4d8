import os
import shutil

import pytest


@pytest.fixture
def program():
    def find(name):
        found = shutil.which(name, path=f"{os.environ['PATH']}:/usr/games:/usr/lib/ioquake3")
        if not found:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
        return found

    return find
