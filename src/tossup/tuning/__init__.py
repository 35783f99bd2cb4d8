"""Searches for a better playlist in the simulator."""
