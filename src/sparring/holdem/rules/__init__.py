"""The table, the betting and how both are written."""
