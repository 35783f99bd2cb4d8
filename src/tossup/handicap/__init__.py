"""Damage scales that let everybody score, while the better player still wins."""
