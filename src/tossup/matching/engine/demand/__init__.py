"""Who is likely to arrive, and how long a ticket will wait."""
