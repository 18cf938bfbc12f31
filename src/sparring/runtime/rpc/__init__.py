"""Servers and clients: one factory of each kind, and the predictor that calls inference."""
