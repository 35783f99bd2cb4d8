"""What makes players quit a match or stop playing."""
