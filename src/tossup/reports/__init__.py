"""Charts and HTML pages, each of which is one file that opens without a network."""
