"""Reads experience, trains, writes checkpoints and publishes weights."""
