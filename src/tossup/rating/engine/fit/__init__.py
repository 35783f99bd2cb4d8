"""Fitting parameters, and scoring models on held-out matches."""
