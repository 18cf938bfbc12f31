"""What every stored record passes on its way in."""
