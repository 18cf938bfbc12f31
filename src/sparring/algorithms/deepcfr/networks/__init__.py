"""Each network as torch trains it, and in NAME_forward.py as inference serves it."""
