"""Adapts the public classes of `sparring.plugins` to AlphaZero's packed arrays."""
