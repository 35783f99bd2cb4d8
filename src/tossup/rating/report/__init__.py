"""This feature's results as text and HTML."""
