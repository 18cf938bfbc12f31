"""Swaps weights into a running vLLM, and checks that they took effect.

vLLM reports success even if it loaded some of the tensors, or none. What it then generates tells
whether anything changed, and its `/weight_checker` whether anything was left out.
"""

import asyncio
import itertools
from collections.abc import Sequence
from pathlib import Path

from sparring.errors import SparringError, counted
from sparring.llm.checkpoints.checkpoint import Checkpoint
from sparring.llm.http import NotServedError
from sparring.llm.vllm.client import Replica, VllmClient

MOST_DETOURS = 2  # the first may hold the same numbers in other files


async def swap_in(replica: Replica, checkpoint: Checkpoint, others: Sequence[Checkpoint]) -> None:
    """`others` are checkpoints that the server could load too."""
    replica.client.forget_swap()
    await _swap_until_it_shows(replica, checkpoint, others)
    await _check_nothing_left_out(replica.client, checkpoint)


async def _swap_until_it_shows(
    replica: Replica, checkpoint: Checkpoint, others: Sequence[Checkpoint]
) -> None:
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


async def _check_nothing_left_out(client: VllmClient, checkpoint: Checkpoint) -> None:
    """It sets the server's weights to zero, so it waits until the checkpoint is known to load."""
    try:
        still_zero = await client.parameters_left_out(checkpoint.path)
    except NotServedError:
        return
    if still_zero and len(still_zero) > await asyncio.to_thread(_tensors_of_zeros, checkpoint):
        raise SparringError(
            f"{client.url} did not load {counted(len(still_zero), 'parameter')}, such as "
            f"{min(still_zero)}; start vLLM with this checkpoint, and sweep it without --swap"
        )


def _tensors_of_zeros(checkpoint: Checkpoint) -> int:
    return sum(tensor.is_zero() for tensor in checkpoint.tensors())


async def _swap_shows(replica: Replica, checkpoint: Checkpoint) -> bool:
    before = await replica.probe()
    await replica.client.swap(checkpoint.path)
    return await replica.probe() != before


def _with_other_weights(checkpoint: Checkpoint, others: Sequence[Checkpoint]) -> list[Checkpoint]:
    by_path = {other.path: other for other in others if other.weight_files()}
    differing = (other for other in by_path.values() if not other.has_weights_of(checkpoint))
    return list(itertools.islice(differing, MOST_DETOURS))
