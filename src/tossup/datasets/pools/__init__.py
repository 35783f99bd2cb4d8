"""Pools of queued players, rosters of a club, and the players of running matches."""

from tossup.datasets.pools.tickets import read_pool

__all__ = ["read_pool"]
