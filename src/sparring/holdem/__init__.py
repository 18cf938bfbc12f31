"""Heads-up no-limit hold'em: its rules, its training, its solver and its bots."""
