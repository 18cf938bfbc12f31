"""Names the plug-in behind a failure."""

import contextlib
import traceback
from collections.abc import Iterator

from sparring.errors import InputError


@contextlib.contextmanager
def blamed(label: str, plugin: object) -> Iterator[None]:
    """Turns any exception into an `InputError` with the plug-in's name and its own last line."""
    try:
        yield
    except Exception as error:
        package = type(plugin).__module__.partition(".")[0]
        places = [
            f" (at {frame.f_code.co_filename}:{line})"
            for frame, line in traceback.walk_tb(error.__traceback__)
            if frame.f_globals.get("__name__", "").partition(".")[0] == package
        ]
        cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        cause = " ".join(cause.split())[:300]
        raise InputError(f"{label} fails: {cause}{''.join(places[-1:])}") from error
