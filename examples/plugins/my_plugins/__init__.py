"""A network, a loss term and a self-play search for Sparring's AlphaZero."""
