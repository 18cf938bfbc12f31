"""Hands batches to worker processes, and replaces a worker that dies or hangs.

`multiprocessing`'s pools will not do: they cannot end one worker, and they run the caller's script
again unless it has a main guard.
"""

import multiprocessing.connection
import os
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Generator

from sparring.errors import InputError
from sparring.matches.playing import Outcome
from sparring.matches.schedule import Pairing, Task
from sparring.runtime.processes.die_with_parent import dying_with_parent

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
POLL_SECONDS = 0.25
SILENT_SECONDS = 600  # that a worker may be, as while it compiles its kernels


class _Worker:
    def __init__(self, task: Task) -> None:
        self.task = task
        self._pairing: Pairing | None = None  # that it has been sent
        self._heard = time.monotonic()
        self.connection, theirs = multiprocessing.connection.Pipe()
        command = [sys.executable, "-P", "-m", "sparring.matches.worker", str(theirs.fileno())]
        with theirs:
            # In a session of its own, so that Ctrl-C reaches only us.
            self._process = subprocess.Popen(
                dying_with_parent(command),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
                start_new_session=True,
            )

    def give(self, task: Task) -> None:
        """If it has died, `outcome` will find that."""
        self.task = task
        try:
            if task.pairing is not self._pairing:  # its models may be large
                self._pairing = task.pairing
                self.connection.send(task.pairing)
            self.connection.send(task.batch)
        except ConnectionError:
            return

    def outcome(self) -> Outcome | None:
        """Of its task, if that is done. Raises `ChildProcessError` if it has died or hung."""
        if not self.connection.poll():
            if time.monotonic() > self._heard + SILENT_SECONDS:
                raise ChildProcessError("hung")
            return None
        try:
            message: Outcome | InputError | None = self.connection.recv()
        except (EOFError, OSError):
            status = self._process.wait()
            how = f"was killed by signal {-status}" if status < 0 else f"exited with {status}"
            raise ChildProcessError(how) from None
        self._heard = time.monotonic()
        if isinstance(message, InputError):
            raise message
        if self._pairing is None:  # it has only now started, and a send would have waited for that
            self.give(self.task)
            return None
        return message

    def end(self) -> None:
        self._process.kill()
        self.connection.close()
        self._process.wait()


def play_in_workers(
    waiting: deque[Task], count: int, on_wait: Callable[[], None]
) -> Generator[tuple[Task, Outcome], None, None]:
    """Takes tasks from `waiting` until there are none. Close it to end the workers."""
    workers, retried = list[_Worker](), set[Task]()
    try:
        while waiting or workers:
            while waiting and len(workers) < count:
                workers.append(_Worker(waiting.popleft()))
            multiprocessing.connection.wait([w.connection for w in workers], POLL_SECONDS)
            for worker in list(workers):
                task = worker.task
                try:
                    outcome = worker.outcome()
                except ChildProcessError as error:
                    workers.remove(worker)
                    worker.end()
                    if task in retried:
                        yield task, Outcome(failure=f"a worker {error}", failing=task.batch.names)
                    else:
                        retried.add(task)
                        waiting.appendleft(task)
                    continue
                if outcome is None:
                    continue
                # It plays on while its games are stored, unless they are cause to drop others.
                if waiting and not outcome.failing:
                    worker.give(waiting.popleft())
                else:
                    workers.remove(worker)
                    worker.end()
                yield task, outcome
            on_wait()
    finally:
        for worker in workers:
            worker.end()
