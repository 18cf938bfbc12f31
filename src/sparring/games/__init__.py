"""Rules only: what is legal, when a game is over, and how a network may see a position."""
