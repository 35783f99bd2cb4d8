"""Finds what drives players away."""
