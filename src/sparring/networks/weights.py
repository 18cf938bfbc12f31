"""Stored weights into a torch module."""

import torch
from torch import nn

from sparring.errors import InputError
from sparring.kernels.arrays import Arrays


def load_weights(module: nn.Module, weights: Arrays) -> None:
    try:
        module.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    except RuntimeError as error:
        cause = " ".join(str(error).split())[:300]
        raise InputError(f"the weights do not fit the network: {cause}") from None
