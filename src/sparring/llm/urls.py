"""Checks the address of a server that a user names."""

from urllib.parse import urlsplit

from sparring.errors import InputError, quoted


def check_url(url: str, what: str, ending: str = "") -> None:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        valid = False
    if "@" in url:
        raise InputError(f"{what} may not hold a password; give a key in its variable")
    if not valid or not url.rstrip("/").endswith(ending):
        raise InputError(f"{what} should look like http://HOST:PORT/v1, not {quoted(url)}")
