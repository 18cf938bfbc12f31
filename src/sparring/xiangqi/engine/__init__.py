"""The search that plays by time or depth."""
