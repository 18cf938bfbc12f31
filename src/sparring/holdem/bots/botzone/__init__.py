"""A hold'em agent as a bot for Botzone, the competition platform."""
