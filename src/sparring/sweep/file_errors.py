"""Turns the file errors that a user can fix into messages that say how."""

import contextlib
import errno
import sys
from collections.abc import Iterator

from sparring.errors import InputError, quoted


@contextlib.contextmanager
def explaining_file_errors() -> Iterator[None]:
    try:
        yield
    except UnicodeEncodeError as error:
        if sys.getfilesystemencoding() == "utf-8":
            raise
        raise InputError(
            f"this locale cannot spell {quoted(error.object, 200)}; set PYTHONUTF8=1"
        ) from None
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EROFS) or not error.filename:
            raise
        raise InputError(
            f"cannot use {error.filename}: it or its folder is read-only, or closed to this user"
        ) from None
