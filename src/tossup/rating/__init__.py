"""Rates players from their matches."""
