"""Failures that a user can mend. Commands print them without a traceback."""


class SparringError(Exception):
    """Something outside the program went wrong. The message names the cause and the way out."""


class InputError(SparringError):
    """Bad input: commands exit 2, and RPCs answer INVALID_ARGUMENT."""


class UnavailableError(SparringError):
    """Not ready or not reachable now; the same call may work later."""


class UnplayedError(SparringError):
    """Sparring, the machine or a server failed, so games are left that a later call can play."""


class LimitError(SparringError):
    """Too many of something at once."""


class NotFoundError(InputError):
    """The input names something that does not exist."""


class AccessError(InputError):
    """A token or a password was refused."""


class DiskFullError(SparringError):
    def __init__(self, folder: object) -> None:
        super().__init__(
            f"the disk that holds {folder} is full. What was saved there is whole; "
            "free some space and start again"
        )


class UnitError(InputError):
    """A work unit that no trainer could have issued."""


class FullError(UnavailableError):
    """Redis has no memory left for more experience."""


class WrongRunError(SparringError):
    """Two services belong to different runs."""


class RankError(SparringError):
    """One of the learner's ranks is gone, so the others cannot go on."""


class StoppedError(SparringError):
    """Work was cut short because somebody asked for that."""


def quoted(text: str, limit: int = 60) -> str:
    """A user's text made fit for a message: short, on one line, control characters escaped."""
    return repr(text if len(text) <= limit else text[:limit] + "...")


def printable(name: object) -> str:
    """A file's name as valid Unicode. Bytes that are not UTF-8, as in a GBK name, are escaped."""
    return str(name).encode(errors="surrogateescape").decode(errors="backslashreplace")


def described(error: Exception) -> str:
    """An `OSError` without its number, and with the file that it is about."""
    if isinstance(error, MemoryError):
        return f"out of memory ({error})" if str(error) else "out of memory"
    if isinstance(error, OSError) and error.strerror:
        if error.filename:
            return printable(f"cannot use {error.filename}: {error.strerror}")
        return printable(error.strerror)
    return str(error)


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
