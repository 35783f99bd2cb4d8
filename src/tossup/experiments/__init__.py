"""Plans and analyses switchback experiments."""
