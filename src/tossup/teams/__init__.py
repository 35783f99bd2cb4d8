"""Splits one group into fair teams."""
