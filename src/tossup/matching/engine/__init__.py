"""The computation, which reads no file, clock or unseeded random number."""
