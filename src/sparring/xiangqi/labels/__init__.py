"""Self-play in which the engine teaches: its alpha-beta search labels each position."""
