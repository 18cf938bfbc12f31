"""The parts of the evaluator: its folder, the rating of a version, and the choice of the best."""
