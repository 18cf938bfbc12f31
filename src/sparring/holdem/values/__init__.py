"""Values for the start of the turn, learned from the solver, and the flop search that uses them."""
