"""A population of players that drives the real matchmaker and the real ratings."""
