"""Regression, curves and tests."""
