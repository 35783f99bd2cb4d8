"""The games that Tossup talks to: their logs, their consoles and their code."""
