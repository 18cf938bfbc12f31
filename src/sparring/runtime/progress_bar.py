"""How far a measurement has come."""

import contextlib
import sys
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.progress import Progress


def tell(line: str) -> None:
    """A remark beside the result."""
    print(line, file=sys.stderr, flush=True)


@contextlib.contextmanager
def progress_bar(what: str) -> Iterator[Callable[[float], None]]:
    """On standard error, and only on a terminal."""
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_interactive) as bar:
        task = bar.add_task(what, total=1)
        yield lambda share: bar.update(task, completed=share)
