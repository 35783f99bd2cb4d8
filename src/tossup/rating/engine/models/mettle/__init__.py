"""Mettle, Tossup's own model: a Bayesian rating by assumed-density filtering."""
