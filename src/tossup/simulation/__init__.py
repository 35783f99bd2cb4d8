"""Plays a simulated population through the real matchmaker and ratings."""
