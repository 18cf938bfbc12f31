"""The strategy that training gives for the whole game, with the cards and bets abstracted."""
