"""Pools, playlists and other files, read as people save them."""
