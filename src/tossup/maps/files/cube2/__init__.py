"""Cube 2: writing its map files, and judging a map in the game itself."""
