"""Has batches played, in this process or in workers."""

import contextlib
import itertools
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence

from sparring.errors import UnplayedError, counted
from sparring.matches.playing import Outcome, play_task
from sparring.matches.records import GameRecord
from sparring.matches.schedule import Task
from sparring.matches.workers import play_in_workers
from sparring.runtime.machine import cores

WORTH_WORKERS = 3  # seconds of games that are left. A worker takes one or two to start


def play_tasks(
    tasks: Sequence[Task], workers: int | None, on_wait: Callable[[float], None]
) -> Generator[tuple[Task, Sequence[GameRecord]], None, None]:
    """Each task with its games, as they finish. Close it to end the workers.

    `workers` is as in `PlayConfig`. `on_wait` is often told how many games of the batches under
    way have ended, and may raise. If any games stay unplayed, an error says so at the end.
    """
    waiting, failures = deque(tasks), list[str]()
    unplayed = sum(len(task.batch.numbers) for task in tasks)
    with contextlib.closing(_outcomes(waiting, workers, on_wait)) as outcomes:
        for task, outcome in outcomes:
            if outcome.failure:
                failures.append(outcome.failure)
            if failing := set(outcome.failing):
                others = [other for other in waiting if not failing <= set(other.batch.names)]
                waiting.clear()
                waiting.extend(others)
            if outcome.records:
                unplayed -= len(outcome.records)
                yield task, outcome.records
    if failures:
        raise UnplayedError(f"{counted(unplayed, 'game')} could not be played: {failures[0]}")


def _outcomes(
    waiting: deque[Task], workers: int | None, on_wait: Callable[[float], None]
) -> Generator[tuple[Task, Outcome], None, None]:
    if workers is None:
        threads = max((p.threads for task in waiting for p in task.pairing.players), default=1)
        workers = max(cores() // threads, 1)
        yield from _while_it_is_quick(waiting, workers, on_wait)
    if workers:
        yield from play_in_workers(waiting, workers, lambda: on_wait(0))
    while waiting:
        yield _play_here(waiting.popleft(), on_wait)


def _while_it_is_quick(
    waiting: deque[Task], workers: int, on_wait: Callable[[float], None]
) -> Generator[tuple[Task, Outcome], None, None]:
    """Plays in this process, until workers would finish sooner."""
    if any(task.pairing.config.is_timed(*task.pairing.players) for task in waiting):
        return  # this process's other threads would take from a player's time
    if workers > 1 and len(waiting) > 1 and any(task.pairing.is_slow() for task in waiting):
        return
    began: float | None = None  # once the first players are loaded, which can take seconds

    def on_step(ended: float) -> None:
        nonlocal began
        began = began or time.monotonic()
        on_wait(ended)

    for played in itertools.count(1):
        if not waiting:
            return
        yield _play_here(waiting.popleft(), on_step)
        seconds_left = (time.monotonic() - began) / played * len(waiting) if began else 0
        if workers > 1 and len(waiting) > 1 and seconds_left > WORTH_WORKERS:
            return


def _play_here(task: Task, on_wait: Callable[[float], None]) -> tuple[Task, Outcome]:
    return task, play_task(task, lambda share: on_wait(share * len(task.batch.numbers)))
