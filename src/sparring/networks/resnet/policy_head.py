"""A policy head that is a convolution, for a game whose moves go from one square to another."""

import numpy as np
import torch
from torch import Tensor, nn

from sparring.games.game import Squares

CHANNELS = 32


class ConvolutionalPolicy(nn.Module):
    """Each displacement has two planes. A move's logit is the first at its source, plus the second
    at its target, so what is learned about a capture on one square holds on all of them."""

    def __init__(self, squares: Squares, across: int) -> None:
        super().__init__()
        sources, targets = squares.of_slots.T
        shifts = np.stack(np.divmod(targets, across)) - np.stack(np.divmod(sources, across))
        kinds = np.unique(shifts, axis=1, return_inverse=True)[1].ravel()
        planes = 2 * (int(kinds.max()) + 1)
        self.planes = nn.Conv2d(CHANNELS, planes, 1, bias=False)
        self.bias = nn.Parameter(torch.zeros(len(kinds)))
        self._at_source = nn.Buffer(torch.tensor(planes * sources + 2 * kinds), persistent=False)
        self._at_target = nn.Buffer(
            torch.tensor(planes * targets + 2 * kinds + 1), persistent=False
        )

    def forward(self, channels: Tensor) -> Tensor:
        cells: Tensor = self.planes(channels).permute(0, 2, 3, 1).flatten(1)
        shape = (cells.shape[0], -1)
        at_source = cells.gather(1, self._at_source.expand(shape))
        return at_source + cells.gather(1, self._at_target.expand(shape)) + self.bias
