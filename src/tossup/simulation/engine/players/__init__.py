"""The simulated players, and the matches that they play."""
