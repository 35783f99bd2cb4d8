"""This feature's files."""
