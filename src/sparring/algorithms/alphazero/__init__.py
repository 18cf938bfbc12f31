"""AlphaZero: search, self-play, networks, replay memory and training."""
