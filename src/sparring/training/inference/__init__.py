"""Evaluates the newest weights for many clients."""
