"""The parts of a study that stand beside its factors."""
