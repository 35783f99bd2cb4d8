"""Logs of the Quake family."""
