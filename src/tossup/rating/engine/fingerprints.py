"""Fingerprints, by which a rated match is recognised in a later history.

They are stored, so the hashes may never change: FNV-1a over a text's code points, and the finaliser
of SplitMix64. A sum of hashes stands for a set, so the order of rows and teams does not matter.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tossup.core.arrays import Array, record_type
from tossup.core.history import History
from tossup.jit.kernels import entry_kernel, inlined

# `result` covers the mode, who was on a team with whom, and each team's place and score.
FINGERPRINT = record_type(id="u8", time="f8", players="u4", result="u4")

_FNV_OFFSET, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)
_MIX_FIRST, _MIX_SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_STEPS = 1000  # places and scores count to three decimals
_LARGEST = 1e15  # in steps, this still fits 64 bits


def fingerprints_of(history: History) -> Array:
    names, found = history.names, np.zeros(len(history), FINGERPRINT)
    found["id"], found["time"] = _hashes(history.match_ids), history.matches["time"]
    tables = history.matches, history.teams, history.rows
    _hash_matches(*tables, _hashes(names.players), _hashes(names.modes), found)
    return found


def keys_of(fingerprints: Array, *fields: str) -> Array:
    """One number for each match, which is equal where these fields are. Keys are not stored."""
    keys = np.zeros(len(fingerprints), np.uint64)
    for field in fields:
        values = fingerprints[field]
        if field == "time":  # NaN has many bit patterns
            values = np.where(np.isnan(values), np.inf, values).view(np.uint64)
        keys = _mix(keys + values)
    return keys


def _hashes(texts: Sequence[str]) -> Array:
    points = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), "<u4")
    hashes = np.empty(len(texts), np.uint64)
    _hash_texts(points, np.fromiter(map(len, texts), np.int64, len(texts)), hashes)
    return hashes


@entry_kernel
def _hash_texts(points: Array, lengths: Array, hashes: Array) -> None:
    start = 0
    for number in range(len(lengths)):
        bits = _FNV_OFFSET
        for at in range(start, start + lengths[number]):
            bits = (bits ^ np.uint64(points[at])) * _FNV_PRIME
        hashes[number] = _mix(bits)
        start += lengths[number]


@entry_kernel
def _hash_matches(
    matches: Array, teams: Array, rows: Array, players: Array, modes: Array, found: Array
) -> None:
    for number in range(len(matches)):
        match, best = matches[number], math.inf
        for at in range(match.first_team, match.first_team + match.teams):
            best = min(best, teams[at].rank)
        everyone, result = np.uint64(0), modes[match.mode]
        for at in range(match.first_team, match.first_team + match.teams):
            team, members = teams[at], np.uint64(0)
            for row in range(team.first_row, team.first_row + team.size):
                members += players[rows[row].player]
            everyone += members
            result += _mix(_mix(members + _in_steps(team.rank - best)) + _in_steps(team.score))
        found[number].players = everyone >> np.uint64(32)
        found[number].result = result >> np.uint64(32)


@inlined
def _in_steps(number: float) -> np.uint64:
    known = number if abs(number) < _LARGEST else _LARGEST  # NaN fails the test too
    return np.uint64(np.int64(math.floor(known * _STEPS + 0.5)))


@inlined
def _mix(bits: Any) -> Any:
    bits = np.uint64(bits)  # a kernel is handed its integers as signed ones
    bits = (bits ^ (bits >> np.uint64(30))) * _MIX_FIRST
    bits = (bits ^ (bits >> np.uint64(27))) * _MIX_SECOND
    return bits ^ (bits >> np.uint64(31))
