"""AdamW with a clip, and with moments that can be saved by name."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from sparring.arrays import Arrays


class Adam:
    def __init__(self, network: nn.Module, weight_decay: float, clip: float) -> None:
        """A clip of 0 is none."""
        self._parameters = list(network.parameters())
        self._clip = clip
        self._adam = torch.optim.AdamW(
            self._parameters, betas=(0.9, 0.99), weight_decay=weight_decay, fused=True
        )
        self.tensors: dict[str, Tensor] = {}
        for name, parameter in network.named_parameters():
            state = self._adam.state[parameter] = {
                "step": torch.zeros((), device=parameter.device),
                "exp_avg": torch.zeros_like(parameter),
                "exp_avg_sq": torch.zeros_like(parameter),
            }
            self.tensors |= {f"{name}.{key}": tensor for key, tensor in state.items()}

    def find_gradients(self, loss: Tensor) -> float:
        """Returns their norm before clipping."""
        for parameter in self._parameters:
            parameter.grad = None
        loss.backward()  # type: ignore[no-untyped-call]
        gradients = [p.grad for p in self._parameters if p.grad is not None]
        norm = float(nn.utils.get_total_norm(gradients, foreach=True))
        if 0 < self._clip < norm:
            for gradient in gradients:
                gradient.mul_(self._clip / norm)
        return norm

    def step(self, rate: float) -> None:
        self._adam.param_groups[0]["lr"] = rate
        self._adam.step()

    def moments(self) -> Arrays:
        return to_arrays(self.tensors)

    def restore_moments(self, arrays: Arrays) -> None:
        for name, tensor in self.tensors.items():
            tensor.copy_(torch.tensor(arrays[name]))


def to_arrays(tensors: Mapping[str, Tensor]) -> Arrays:
    return {name: tensor.cpu().numpy().copy() for name, tensor in tensors.items()}
