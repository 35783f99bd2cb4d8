"""Scales damage so that unequal players can play together."""
