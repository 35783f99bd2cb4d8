"""Jobs that join the engine to files and processes."""
