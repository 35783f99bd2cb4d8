"""Everything that the service does to the store. Each action runs inside one transaction."""
