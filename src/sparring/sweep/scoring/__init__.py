"""Scores samples, apart from the episodes that made them."""
