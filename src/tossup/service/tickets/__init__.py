"""Tickets. `lifecycle` holds their state machine."""
