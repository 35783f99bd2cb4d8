"""Match reports in JSON."""
