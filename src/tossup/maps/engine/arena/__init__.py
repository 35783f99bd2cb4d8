"""The built-in judge: a fixed-step simulation of bots that move, aim and shoot as in Cube 2.

Unless a comment says otherwise, the numbers in its formulas are the game's own, and not tuned.
"""
