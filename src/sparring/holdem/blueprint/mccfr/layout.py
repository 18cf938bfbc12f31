"""Where an information set's numbers are in a flat table.

A table has a block for each street, and a block has a row for each bucket. A row has a cell for
each legal action of each of the street's nodes, in the tree's order.
"""

from collections.abc import Sequence

import numpy as np

from sparring.holdem.blueprint.game import Holdem
from sparring.kernels.arrays import Array, offsets


class Layout:
    def __init__(self, game: Holdem, buckets: Sequence[int]) -> None:
        self.buckets = np.array(buckets)
        self.counts = game.legal.sum(axis=1)  # of each node's actions
        self.columns = np.zeros(len(self.counts), np.int64)  # of each node's first action
        self._nodes = [np.flatnonzero(game.streets == street) for street in range(len(buckets))]
        for nodes in self._nodes:
            self.columns[nodes] = offsets(self.counts[nodes])[:-1]
        self.widths = np.array([self.counts[nodes].sum() for nodes in self._nodes])
        self._starts = offsets(self.buckets * self.widths)
        self.size = int(self._starts[-1])

    def rows(self, streets: Array, buckets: Array) -> Array:
        """Where they begin."""
        return np.asarray(self._starts[streets] + buckets * self.widths[streets])

    def blocks(self, table: Array) -> list[Array]:
        """Views [buckets, width] of each street's."""
        parts = zip(np.split(table, self._starts[1:-1]), self.buckets, self.widths, strict=True)
        return [part.reshape(buckets, width) for part, buckets, width in parts]

    def normalised(self, street: int, block: Array) -> Array:
        """Positive weights, scaled to sum to 1 at each node."""
        nodes = self._nodes[street]
        totals = np.add.reduceat(block, self.columns[nodes], axis=1)
        return np.asarray(block / totals.repeat(self.counts[nodes], axis=1))
