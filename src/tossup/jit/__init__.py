"""How hot loops are compiled and cached. Only this package imports Numba."""
