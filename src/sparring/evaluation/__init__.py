"""Matches, ratings and best responses."""
