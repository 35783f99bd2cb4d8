"""The logs of Counter-Strike and Team Fortress 2, which follow the HL log standard."""
