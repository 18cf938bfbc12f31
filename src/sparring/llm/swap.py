"""Swaps weights into a running vLLM, and checks that they took effect.

vLLM reports success even if it loaded no tensor, so only what it then generates can tell.
"""

import asyncio
import itertools
from collections.abc import Sequence
from pathlib import Path

from sparring.errors import SparringError
from sparring.llm.checkpoint import Checkpoint
from sparring.llm.client import Replica

MOST_DETOURS = 2  # the first may hold the same numbers in other files


async def swap_in(replica: Replica, checkpoint: Checkpoint, others: Sequence[Checkpoint]) -> None:
    """`others` are checkpoints that the server could load too."""
    replica.client.forget_swap()
    if await _swap_shows(replica, checkpoint):
        return
    # It may have held these weights already. If so, other weights will show, and then these.
    original = Checkpoint("", Path(replica.served.root))
    is_visible = original.path.is_absolute() and bool(original.weight_files())
    candidates = [original, *others] if is_visible else others
    detours = await asyncio.to_thread(_with_other_weights, checkpoint, candidates)
    if is_visible and not detours:  # it was started with them
        return
    for detour in detours:
        if await _swap_shows(replica, detour) and await _swap_shows(replica, checkpoint):
            return
    raise SparringError(
        f"{replica.client.url} gives the same probabilities after the swap as before it; "
        "start vLLM with this checkpoint, and sweep it without --swap"
    )


async def _swap_shows(replica: Replica, checkpoint: Checkpoint) -> bool:
    before = await replica.probe()
    await replica.client.swap(checkpoint.path)
    return await replica.probe() != before


def _with_other_weights(checkpoint: Checkpoint, others: Sequence[Checkpoint]) -> list[Checkpoint]:
    by_path = {other.path: other for other in others if other.weight_files()}
    differing = (other for other in by_path.values() if not other.has_weights_of(checkpoint))
    return list(itertools.islice(differing, MOST_DETOURS))
