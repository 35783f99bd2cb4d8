"""Long work on many cores, which can be resumed."""
