"""AlphaZero's residual tower."""
