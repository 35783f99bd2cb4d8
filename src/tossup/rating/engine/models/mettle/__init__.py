"""Mettle, Tossup's own model."""
