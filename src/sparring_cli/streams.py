"""Standard output and standard error that outlive their reader."""

import errno
import io
import sys
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class _Output(io.FileIO):
    """Discards what is written after `| head` has left, or the terminal has closed."""

    def __init__(self, descriptor: int) -> None:
        super().__init__(descriptor, "w", closefd=False)
        self._gone = errno.EIO if self.isatty() else errno.EPIPE

    def write(self, data: "ReadableBuffer", /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno != self._gone:
                raise
            return memoryview(data).nbytes


def protect_output() -> None:
    sys.stdout, sys.stderr = _protected(sys.stdout), _protected(sys.stderr)


def _protected(stream: TextIO) -> TextIO:
    if not isinstance(stream, io.TextIOWrapper):
        return stream
    return io.TextIOWrapper(
        io.BufferedWriter(_Output(stream.fileno())),
        stream.encoding,
        errors="backslashreplace",  # Chinese must not crash an ASCII locale
        line_buffering=stream.line_buffering or stream.write_through,
    )
