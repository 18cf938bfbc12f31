"""A player at somebody else's table: ACPC, Slumbot and Botzone."""
