"""Results, and the ratings that they update."""
