"""The alpha-beta search from one move to the next: its table, its threads and its time."""

import contextlib
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence

from sparring.kernels.arrays import Array
from sparring.networks.sparse.forward import SparseForward
from sparring.runtime.machine import cores
from sparring.xiangqi.engine.alpha_beta.deepening import Deepening, Line
from sparring.xiangqi.engine.alpha_beta.margins import Margins
from sparring.xiangqi.engine.alpha_beta.network import quantised
from sparring.xiangqi.engine.alpha_beta.table import AGES
from sparring.xiangqi.engine.limits import MAX_DEPTH, SearchLimits
from sparring.xiangqi.engine.task import Reporter, SearchTask, Thought, variation
from sparring.xiangqi.rules.game import XiangqiEnv

HURRIED_NODES = 200_000  # that a search may go on for after `quit`
AFTER_A_MATE = 4  # plies beyond it, in search of a quicker one
# On a clock, no new depth is begun after this share of the move's time.
SETTLED_SHARE, UNSETTLED_SHARE = 0.6, 1.3
WORRYING_FALL = 25  # of the score, from one depth to the next


class AlphaBetaSearch:
    """Helper threads search the same position, and help only by filling the table (lazy SMP)."""

    def __init__(self, forward: SparseForward, table: Array, threads: int) -> None:
        network, self._table, self._age = quantised(forward), table, 0
        # More threads than cores would only keep the main one, which watches the time, waiting.
        count = min(threads, cores())
        self._threads = [Deepening(network, self._table, Margins()) for _ in range(count)]

    def forget(self) -> None:
        self._table[:] = 0
        for thread in self._threads:
            thread.forget()

    def think(
        self,
        env: XiangqiEnv,
        allowed: Collection[int],
        limits: SearchLimits,
        task: SearchTask,
        lines: int,
        report: Callable[[Thought], None],
    ) -> Thought:
        main, moves, self._age = self._threads[0], sorted(allowed), (self._age + 1) % AGES
        for thread in self._threads:
            thread.set_root(env.setup(0).board, env.plies(0), self._age)

        def thought() -> Thought:
            found = [
                variation(env, x.actions, x.value, x.mate, x.depth) for x in main.lines[:lines]
            ]
            nodes = sum(thread.nodes for thread in self._threads)
            return Thought(found, nodes, 0, time.monotonic() - task.began)

        reporter, earlier = Reporter(task, lambda: report(thought())), list[Line]()
        with self._helped(moves):
            for ends_depth in main.slices(moves, lines, range(1, limits.depth + 1)):
                task.on_step()
                if not main.depth:
                    continue
                used = time.monotonic() - task.clock_started
                left = task.hurried and main.nodes > HURRIED_NODES
                if task.stopped or left or used >= max(limits.seconds, limits.most_seconds):
                    break
                if ends_depth:
                    earlier.append(main.lines[0])
                    if limits.on_the_clock and _is_enough(earlier, used, limits, len(moves)):
                        break
                reporter.poll()
        return thought()

    @contextlib.contextmanager
    def _helped(self, moves: Sequence[int]) -> Iterator[None]:
        begin, stop = threading.Event(), threading.Event()

        def assist(helper: Deepening, number: int) -> None:
            begin.wait()  # or each would slow the start of the next
            # Half of them keep a depth ahead, so that they do not all search the same nodes.
            for _ in helper.slices(moves, 1, range(1 + number % 2, MAX_DEPTH + 1, 1 + number % 2)):
                if stop.is_set():
                    return

        numbered = enumerate(self._threads[1:], start=1)
        helpers = [threading.Thread(target=assist, args=(helper, n)) for n, helper in numbered]
        for helper in helpers:
            helper.start()
        begin.set()
        try:
            yield
        finally:
            stop.set()
            for helper in helpers:
                helper.join()


def _is_enough(lines: Sequence[Line], used: float, limits: SearchLimits, choices: int) -> bool:
    """From each depth's best line. A change of mind or a falling score earns more time."""
    last, recent = lines[-1], lines[-3:]
    if choices == 1 or (last.mate and last.depth >= abs(last.mate) + AFTER_A_MATE):
        return True
    changed = any(line.actions[0] != last.actions[0] for line in recent)
    unsettled = changed or last.score < recent[0].score - WORRYING_FALL
    return used >= limits.seconds * (UNSETTLED_SHARE if unsettled else SETTLED_SHARE)
