"""One pass of the matchmaker: tickets, playlists and a seed in; matches and reasons out."""
