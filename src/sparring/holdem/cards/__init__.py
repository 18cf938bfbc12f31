"""Cards, equities and ranges."""
