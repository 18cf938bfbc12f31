"""Compiled code's foundations. No other package knows Numba's insides."""
