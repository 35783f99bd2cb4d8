"""The process that does what nobody waits for, so that no pass can stall a request."""
