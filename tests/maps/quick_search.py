"""A search with few matches for each map, for tests of the command and not of its results."""

from tests.conftest import FULL
from tossup.maps.engine import results
from tossup.maps.engine.search import evolution


def shorten_search(monkeypatch):
    if not FULL:
        monkeypatch.setattr(evolution, "_FULL_MATCHES", 4)
        monkeypatch.setattr(evolution, "_PROMISING_MATCHES", 1)
        monkeypatch.setattr(results, "_MATCHES", 3)
