"""Variants of settings, trained over several seeds at an equal budget and compared."""
