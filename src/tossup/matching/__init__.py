"""Forms matches from a queue."""
