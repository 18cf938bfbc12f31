"""Threads that share out the boards that follow a street."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np

from sparring.holdem.solver.cfr import Pass
from sparring.holdem.solver.dealing import Desk, new_desk, walk_rivers, walk_turns
from sparring.holdem.solver.street import Street
from sparring.kernels.arrays import Array, Floats
from sparring.kernels.dispatch import with_fixed_types

LEAST_ROWS = 20_000  # of the tables, in a batch: less work is not worth a call


class Crew:
    """The batches do not depend on the number of threads, and so neither does any result."""

    def __init__(self, streets: Sequence[Street], threads: int) -> None:
        self.on_step: Callable[[], None] = lambda: None  # called often, and may raise
        self._streets = streets
        self._desks = [[new_desk(street) for street in streets] for _ in range(threads)]
        self._helpers = ThreadPoolExecutor(threads)
        self._walk_turns = with_fixed_types(walk_turns)
        self._walk_rivers = with_fixed_types(walk_rivers)
        self.desks = self._desks[0]  # the calling thread's, by street

    def batches(self, depth: int, boards: Array) -> list[Array]:
        """Of boards on that street, with the largest first."""
        street = self._streets[depth]
        rows = np.diff(street.starts[::2])
        if depth + 1 < len(self._streets):
            rows += np.diff(self._streets[depth + 1].starts[2 * street.deals.children])
        count = np.clip(rows[boards].sum() // LEAST_ROWS, 1, len(boards))
        return np.array_split(boards[np.argsort(-rows[boards], kind="stable")], count)

    def walk(self, depth: int, batches: Sequence[Array], reach: Floats, how: Pass) -> Floats:
        """The totals of the leaves that those boards follow, from the reach there."""
        totals = np.zeros((len(batches), *reach.shape), np.float32)
        waiting = [*range(len(batches))][::-1]

        def work(desks: Sequence[Desk], on_step: Callable[[], None]) -> None:
            for batch in iter(lambda: _next(waiting), None):
                self._walk_batch(depth, batches[batch], desks, (reach, totals[batch]), how)
                on_step()

        others = self._desks[1 : len(batches)]
        helping = [self._helpers.submit(work, desks, lambda: None) for desks in others]
        try:
            work(self.desks, self.on_step)
        finally:
            waiting.clear()
            wait(helping)
        for helper in helping:
            helper.result()
        return np.asarray(totals.sum(axis=0))

    def _walk_batch(
        self,
        depth: int,
        boards: Array,
        desks: Sequence[Desk],
        leaves: tuple[Floats, Floats],
        how: Pass,
    ) -> None:
        *turns, rivers = self._streets[depth:]
        if turns:
            self._walk_turns((turns[0], rivers), boards, (desks[-2], desks[-1]), *leaves, how)
        else:
            self._walk_rivers(rivers, boards, desks[-1], *leaves, how)


def _next(waiting: list[int]) -> int | None:
    try:
        return waiting.pop()
    except IndexError:  # another thread may take the last one at any moment
        return None
