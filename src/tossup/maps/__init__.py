"""Evolves maps that even out a match."""
