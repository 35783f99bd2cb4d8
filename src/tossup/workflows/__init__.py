"""Jobs that join the engines to files and processes."""
