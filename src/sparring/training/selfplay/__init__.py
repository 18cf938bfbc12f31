"""Plays games, and hands them in."""
