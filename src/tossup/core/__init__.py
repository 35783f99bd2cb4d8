"""The nouns that every feature shares."""
