"""Confines builders, tools and verifiers."""
