"""The matchmaking service: an HTTP server and a worker process, which share only the database.

Each resource (tickets, matches, ratings, events, admin) has a package with its routes, bodies and
transactions. A transaction is a function whose first argument is a `Transaction`.
docs/explanation/architecture.md has the steps for adding a route.
"""
