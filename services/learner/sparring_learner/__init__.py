"""The learner service: it owns a run, trains its weights and publishes them."""
