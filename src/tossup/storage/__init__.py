"""Reading and writing files of any kind, with no knowledge of what they hold."""
