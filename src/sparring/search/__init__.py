"""What thinks at play time."""
