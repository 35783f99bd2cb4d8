"""Matches. `lifecycle` holds their state machine."""
