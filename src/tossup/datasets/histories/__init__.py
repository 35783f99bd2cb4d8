"""Histories: finished matches, in whichever shape they were written down.

`nested` and `shapes` map every shape to one table, with a row for each player in each match, and
`columns` holds all the words that they go by. The other modules settle what that table means.
"""

from tossup.datasets.histories.reader import read_history

__all__ = ["read_history"]
