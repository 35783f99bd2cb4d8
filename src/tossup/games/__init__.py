"""Reads game servers' logs and reports, and referees a running Quake server."""
