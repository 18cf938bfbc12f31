"""The rules, and how networks see a position."""
