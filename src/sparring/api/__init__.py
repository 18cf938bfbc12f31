"""The functions behind the public names of `sparring`. The commands call them too."""
