"""Tickets and playlists as arrays."""
