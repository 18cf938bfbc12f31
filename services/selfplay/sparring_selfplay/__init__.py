"""The selfplay service: a stateless replica that streams finished games to Redis."""
