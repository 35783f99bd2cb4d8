"""The matchmaking service: an HTTP server and a worker process, which share only the database.

Each resource (tickets, matches, ratings, events, admin) has a package with its routes, bodies and
transactions. A transaction is a function whose first argument is a `Transaction`.

To add a route:

1. Write its transaction in the resource's package.
2. Add a function to that package's `routes.py`, which names the roles that may call it and runs the
   transaction with `service.read` or `service.write`. A new router also goes in `runtime/app.py`.
3. If the client is to call it, put its response in `tossup.protocol` and a method in the client.
4. Add its row to docs/reference/http.md, and regenerate tests/released/surface.txt.
"""
