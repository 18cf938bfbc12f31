"""Values for the start of the flop and the turn, learned from the solver, and what uses them."""
