"""Heads-up no-limit hold'em."""
