"""The web page: a JSON interface that is private to it, and its files in `static/`."""
