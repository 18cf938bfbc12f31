"""Failures that a user can mend. Commands print them without a traceback."""


class SparringError(Exception):
    """Something outside the program went wrong. The message names the cause and the way out."""


class InputError(SparringError):
    """Bad input: commands exit 2, and RPCs answer INVALID_ARGUMENT."""


class UnavailableError(SparringError):
    """Not ready or not reachable now; the same call may work later."""


class LimitError(SparringError):
    """Too many of something at once."""


class NotFoundError(InputError):
    """The input names something that does not exist."""


class WrongRunError(SparringError):
    """Two services belong to different runs."""


class StoppedError(SparringError):
    """Work was cut short because somebody asked for that."""


def quoted(text: str, limit: int = 60) -> str:
    """A user's text made fit for a message: short, on one line, control characters escaped."""
    return repr(text if len(text) <= limit else text[:limit] + "...")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
