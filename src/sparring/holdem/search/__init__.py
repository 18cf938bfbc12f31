"""Search at the table: the solver, applied to the hand being played."""
