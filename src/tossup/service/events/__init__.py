"""The event log, and its long polls, streams and webhooks."""
