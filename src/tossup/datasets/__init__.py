"""The files that several features share: histories, pools, ticket logs and playlists."""
