"""The exact solver and the annealing search."""
