"""Checkpoint folders: where they come from, what they hold, and whether they can be served."""
