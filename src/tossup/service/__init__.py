"""The matchmaking service: an HTTP API and a worker, which meet only in the store."""
