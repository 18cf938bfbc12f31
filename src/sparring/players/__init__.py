"""Players by name: models, baselines and outside engines."""
