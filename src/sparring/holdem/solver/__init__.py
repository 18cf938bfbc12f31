"""Solves a turn or a river exactly, for two ranges."""
