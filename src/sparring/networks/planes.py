"""Positions as planes, on a network's device."""

import functools

import torch
from torch import Tensor, nn

from sparring.games.game import Encoding, Squares
from sparring.kernels.arrays import Array
from sparring.networks.transfers import sent


def planes_on(
    device: torch.device, encoding: Encoding, observations: Array, dtype: torch.dtype
) -> Tensor:
    """[B, C, H, W], with the channels last in memory. Where the game allows it, the host sends one
    byte a square, and the device draws the planes."""
    if not encoding.squares:
        planes = sent(encoding.planes(observations), device)
        return planes.to(dtype, memory_format=torch.channels_last)
    codes = sent(encoding.squares.codes(observations), device).int()
    return nn.functional.embedding(codes, _table(encoding.squares, device, dtype)).permute(
        0, 3, 1, 2
    )


@functools.cache
def _table(squares: Squares, device: torch.device, dtype: torch.dtype) -> Tensor:
    with torch.inference_mode(False):  # it may be trained on later
        return torch.tensor(squares.channels, dtype=dtype, device=device)
