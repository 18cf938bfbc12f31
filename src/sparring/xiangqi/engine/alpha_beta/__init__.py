"""Xiangqi's search for timed play: compiled alpha-beta, with the sparse network inside it."""
