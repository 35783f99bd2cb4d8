"""The built-in judge: bots that move, see, aim and shoot by the rules of Cube 2."""
