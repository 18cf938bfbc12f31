"""Redis: the run's spec, experience, weights, presence, and the embedded server."""
