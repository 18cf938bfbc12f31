"""Background threads whose failure ends the service, instead of leaving it half alive."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sparring.errors import StoppedError


@contextmanager
def running(stop: threading.Event, *jobs: Callable[[], None], grace: float = 5) -> Iterator[None]:
    """Run each job on a thread. Leaving sets `stop`, waits for them, and raises what they did."""
    failures: list[Exception] = []

    def guard(job: Callable[[], None]) -> None:
        try:
            job()
        except StoppedError:
            pass
        except Exception as error:
            failures.append(error)
            stop.set()

    threads = [threading.Thread(target=guard, args=(job,), daemon=True) for job in jobs]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        deadline = time.monotonic() + grace
        for thread in threads:
            thread.join(max(0, deadline - time.monotonic()))
    if failures:
        raise failures[0]
