"""The commands and the local launcher."""
