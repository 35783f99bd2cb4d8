"""A replica's two processes: the HTTP server, and the worker beside it."""
