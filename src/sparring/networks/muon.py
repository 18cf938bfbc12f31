"""Muon's update of a weight matrix (Jordan et al., 2024): its momentum, made nearly orthogonal."""

import math

import torch
from torch import Tensor

MOMENTUM = 0.95
NEWTON_SCHULZ, ITERATIONS = (3.4445, -4.775, 2.0315), 5
UPDATE_RMS = 0.1  # of the entries of one step, as a share of the rate; AdamW's is about 0.2


def orthogonalised(matrix: Tensor) -> Tensor:
    """With its singular values moved close to 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    a, b, c = NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(ITERATIONS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix


def muon_step(
    weight: Tensor, gradient: Tensor, momentum: Tensor, rate: float, decay: float
) -> None:
    momentum.lerp_(gradient, 1 - MOMENTUM)
    update = orthogonalised(gradient.lerp(momentum, MOMENTUM))
    weight.mul_(1 - rate * decay).sub_(
        update, alpha=rate * UPDATE_RMS * math.sqrt(max(weight.shape))
    )
