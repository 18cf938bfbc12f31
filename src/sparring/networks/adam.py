"""AdamW with a clip, and with moments that can be saved by name."""

from collections.abc import Iterable, Mapping

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from sparring.kernels.arrays import Arrays
from sparring.networks.muon import muon_step
from sparring.networks.ranks import shaped_like


class Adam:
    """Over torch's function: its optimiser classes import the compiler, which takes seconds."""

    def __init__(
        self, network: nn.Module, weight_decay: float, clip: float, by_muon: Iterable[Tensor] = ()
    ) -> None:
        """A clip of 0 is none. `by_muon` are the matrices that Muon updates instead."""
        matrices = set(by_muon)
        self._parameters = list(network.parameters())
        self._clip = clip
        self._weight_decay = weight_decay
        self._by_muon: list[tuple[Tensor, dict[str, Tensor]]] = []
        self._by_adam: list[tuple[Tensor, dict[str, Tensor]]] = []
        self.tensors: dict[str, Tensor] = {}
        for name, parameter in network.named_parameters():
            state = {
                "step": torch.zeros((), device=parameter.device),
                "exp_avg": torch.zeros_like(parameter),
                "exp_avg_sq": torch.zeros_like(parameter),
            }
            (self._by_muon if parameter in matrices else self._by_adam).append((parameter, state))
            self.tensors |= {f"{name}.{key}": tensor for key, tensor in state.items()}

    def find_gradients(self, loss: Tensor) -> None:
        for parameter in self._parameters:
            parameter.grad = None
        loss.backward()  # type: ignore[no-untyped-call]

    def clip_gradients(self) -> float:
        """Returns their norm before clipping."""
        gradients = [p.grad for p in self._parameters if p.grad is not None]
        flat = (gradient.flatten() for gradient in gradients)  # a CPU's dot is faster than its norm
        norm = float(torch.stack([part.dot(part) for part in flat]).sum().sqrt())
        if 0 < self._clip < norm:
            for gradient in gradients:
                gradient.mul_(self._clip / norm)
        return norm

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for parameter, state in self._by_muon:
            if parameter.grad is not None:
                muon_step(parameter, parameter.grad, state["exp_avg"], rate, self._weight_decay)
        due = [(p, grad, state) for p, state in self._by_adam if (grad := p.grad) is not None]
        adamw(
            params=[parameter for parameter, _, _ in due],
            grads=[gradient for _, gradient, _ in due],
            exp_avgs=[state["exp_avg"] for _, _, state in due],
            exp_avg_sqs=[state["exp_avg_sq"] for _, _, state in due],
            max_exp_avg_sqs=[],
            state_steps=[state["step"] for _, _, state in due],
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.99,
            lr=rate,
            weight_decay=self._weight_decay,
            eps=1e-8,
            maximize=False,
        )

    def moments(self) -> Arrays:
        return to_arrays(self.tensors)

    def restore_moments(self, arrays: Arrays) -> None:
        for name, tensor in self.tensors.items():
            tensor.copy_(torch.tensor(arrays[name]))


class FlatAdam(Adam):
    """Makes a network's weights views of one tensor, since in a small network torch's work for
    each tensor counts. The moments are still saved by each weight's name."""

    def __init__(self, network: nn.Module, weight_decay: float, gradients: Tensor) -> None:
        """The caller fills `gradients` before each step."""
        trained = (pair for pair in network.named_parameters() if pair[1].requires_grad)
        names, weights = zip(*trained, strict=True)
        whole = nn.Parameter(nn.utils.parameters_to_vector(weights), requires_grad=False)
        nn.utils.vector_to_parameters(whole.data, weights)
        whole.grad = gradients
        super().__init__(nn.ParameterList([whole]), weight_decay, 0)
        ((_, state),) = self._by_adam
        self.tensors = {f"{name}.step": state["step"] for name in names}
        for key in ("exp_avg", "exp_avg_sq"):
            parts = zip(names, shaped_like(state[key], weights), strict=True)
            self.tensors |= {f"{name}.{key}": part for name, part in parts}


def to_arrays(tensors: Mapping[str, Tensor]) -> Arrays:
    return {name: tensor.cpu().numpy().copy() for name, tensor in tensors.items()}
