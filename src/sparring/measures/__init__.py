"""How strong a player is: matches, baselines and best responses, for each kind of game."""
