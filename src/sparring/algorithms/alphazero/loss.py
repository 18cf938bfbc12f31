"""Value MSE plus policy cross-entropy, over legal moves only."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from sparring.algorithms.alphazero.origins import Origins
from sparring.algorithms.alphazero.samples import Samples
from sparring.kernels.arrays import spans
from sparring.networks.policies import ILLEGAL_LOGIT
from sparring.networks.transfers import sent


@dataclass(frozen=True)
class NetworkOutput:
    log_policy: Tensor  # [B, most moves]
    values: Tensor  # [B]

    def entropy(self) -> float:
        log_policy = self.log_policy.detach()
        return -float((log_policy.exp() * log_policy).sum(dim=1).mean())

    def divergence_to(self, new: "NetworkOutput") -> float:
        """KL(self || new)."""
        old = self.log_policy.detach()
        return float((old.exp() * (old - new.log_policy.detach())).sum(dim=1).mean())


class TrainingBatch:
    """Samples on a device, their moves padded to a rectangle."""

    def __init__(
        self,
        samples: Samples,
        smoothing: float,
        device: torch.device,
        origins: Origins | None = None,
    ) -> None:
        counts = samples.counts
        self.samples, self.origins = samples, origins
        self._shape = (len(counts), int(counts.max()))
        cells = spans(np.arange(len(counts)) * self._shape[1], counts)
        self._cells = sent(cells, device)
        policy = sent(samples.policy, device).float()
        if smoothing:
            uniform = np.repeat(1 / counts.astype(np.float32), counts)
            policy = policy.lerp(sent(uniform, device), smoothing)
        self.target_policy = self._padded(policy, 0)
        self.target_values = sent(samples.values, device)

    def evaluate(self, network: Callable[..., tuple[Tensor, Tensor]]) -> NetworkOutput:
        samples = self.samples
        logits, values = network(samples.observations, samples.counts, samples.moves)
        return NetworkOutput(self._padded(logits, ILLEGAL_LOGIT).log_softmax(dim=1), values)

    def losses(self, output: NetworkOutput) -> tuple[Tensor, Tensor]:
        """The policy's and the value's."""
        policy = output.log_policy.flatten().dot(self.target_policy.flatten()) / -self._shape[0]
        return policy, nn.functional.mse_loss(output.values, self.target_values)

    def target_entropy(self) -> float:
        return float(torch.special.entr(self.target_policy).sum(dim=1).mean())

    def explained_variance(self, output: NetworkOutput) -> float:
        residual = (self.target_values - output.values.detach()).var()
        return 1 - float(residual / self.target_values.var().clamp(min=1e-8))

    def packed(self, padded: Tensor) -> Tensor:
        """The legal moves' entries, end to end."""
        return padded.flatten()[self._cells]

    def _padded(self, packed: Tensor, filler: float) -> Tensor:
        flat = packed.new_full((self._shape[0] * self._shape[1],), filler)
        return flat.scatter_(0, self._cells, packed).view(self._shape)
