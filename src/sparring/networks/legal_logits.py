"""Picks the legal moves' logits out of a dense policy."""

import numpy as np
from torch import Tensor

from sparring.games.game import Encoding
from sparring.kernels.arrays import Actions, Array, Ints
from sparring.kernels.compiled import kernel
from sparring.networks.transfers import sent


def legal_logits(logits: Tensor, encoding: Encoding, counts: Ints, moves: Actions) -> Tensor:
    """From [B, slots] to [M], in the order of the moves."""
    cells = np.empty(len(moves), np.int32 if logits.numel() < 2**31 else np.int64)
    _find_cells(encoding.policy_slots, logits.shape[1], counts, moves, cells)
    return logits.flatten().index_select(0, sent(cells, logits.device))


@kernel
def _find_cells(slots: Ints, width: int, counts: Ints, moves: Actions, cells: Array) -> None:
    start = 0
    for row, count in enumerate(counts):
        own, out = moves[start : start + count], cells[start : start + count]
        for index in range(len(own)):
            out[index] = row * width + slots[own[index]]
        start += count
