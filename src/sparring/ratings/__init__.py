"""Intervals, ratings and tests: numbers in, numbers out."""
