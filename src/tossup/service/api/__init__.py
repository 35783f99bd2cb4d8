"""What every route shares: authentication, rate limits, batching and error responses."""
