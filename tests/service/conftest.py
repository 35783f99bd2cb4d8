import os
import shutil

import pytest

from tests.servers import Postgres, Replica, postgres_programs
from tests.service.game import PLAYLISTS, Game


@pytest.fixture(scope="session")
def postgres():
    if not postgres_programs():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed")
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session", params=["sqlite", "postgresql"])
def new_database(request, tmp_path_factory):
    if request.param == "postgresql":
        return request.getfixturevalue("postgres").new_database
    return lambda: str(tmp_path_factory.mktemp("store") / "tossup.db")


@pytest.fixture(scope="session")
def new_replica(tmp_path_factory):
    """It serves its own copies of the tests' playlists."""

    def make(db, *arguments, **settings):
        folder = tmp_path_factory.mktemp("replica")
        files = [shutil.copy(file, folder) for file in sorted(PLAYLISTS.iterdir())]
        return Replica(folder, *arguments, **{"db": db, "playlists": ",".join(files)} | settings)

    return make


@pytest.fixture(scope="session")
def replica(new_replica, new_database):
    with new_replica(new_database()) as shared:
        yield shared
        assert [line for line in shared.log() if line["level"] == "error"] == []


@pytest.fixture
def game(replica):
    with Game(replica) as playing:
        yield playing
