"""Runs Redis and the four services on this machine."""
