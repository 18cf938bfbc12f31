"""Gradient steps, with the guards that keep one bad step from ending a run."""

import math
from collections import defaultdict
from collections.abc import Callable

import torch
from torch import Tensor, nn

from sparring.algorithms.alphazero.averaging import WeightAverage
from sparring.algorithms.alphazero.loss import NetworkOutput, TrainingBatch
from sparring.algorithms.alphazero.origins import Origins
from sparring.algorithms.alphazero.plugins.network import own_module
from sparring.algorithms.alphazero.samples import Samples
from sparring.algorithms.alphazero.settings import AlphaZeroTraining
from sparring.algorithms.alphazero.sparse_gradient import SparseGradient
from sparring.errors import SparringError
from sparring.kernels.arrays import Arrays, row_argmax
from sparring.networks.adam import Adam, to_arrays
from sparring.networks.compute import ALONE, Compute
from sparring.networks.sharded import ShardedNetwork
from sparring.networks.sparse.module import SparseNet

LEAST_MULTIPLIER, MOST_MULTIPLIER = 0.05, 2.0
COLLAPSED_ENTROPY = 1.0
MOST_ROLLBACKS_IN_A_ROW = 20


class GuardedOptimiser:
    """AdamW with a steered learning rate. A rollback returns to the end of the last pass."""

    def __init__(
        self,
        network: nn.Module,
        settings: AlphaZeroTraining,
        extra_loss: Callable[[TrainingBatch, NetworkOutput], Tensor] | None = None,
        compute: Compute = ALONE,
    ) -> None:
        self.multiplier = 1.0
        self.rollbacks = 0
        self._network = network
        self._settings = settings
        self._extra_loss = extra_loss
        self._device = next(network.parameters()).device
        by_muon = (
            [network.hidden.weight] if settings.muon and isinstance(network, SparseNet) else []
        )
        module = own_module(network)
        self._adam = Adam(module, settings.weight_decay, settings.gradient_clip, by_muon)
        self._sharded = ShardedNetwork(network, compute.ranks) if compute.ranks else None
        self._by_hand = None
        if (
            isinstance(network, SparseNet)
            and network.is_compiled
            and not (extra_loss or compute.ranks)
        ):
            self._by_hand = SparseGradient(network, settings, compute.threads)
        self._average = WeightAverage(module, settings.averaging)
        self._live = [*network.state_dict().values(), *self._adam.tensors.values()]
        self._live += self._average.tensors.values() if settings.averaging else ()
        self._kept = [tensor.clone() for tensor in self._live]
        self._rollbacks_in_a_row = 0
        self._pass: defaultdict[str, list[float]] = defaultdict(list)

    def step(
        self,
        samples: Samples,
        rate: float,
        steps: int,
        *,
        measure: bool,
        origins: Origins | None = None,
    ) -> None:
        """`steps` counts this one. `measure` asks for figures that take a second forward pass.
        Only an extra loss needs the `origins`."""
        measure = measure or bool(self._settings.kl_target) or self._settings.entropy_guard
        batch = before = None
        if self._by_hand and not measure:
            figures = self._by_hand(samples)
        else:
            batch = TrainingBatch(samples, self._settings.label_smoothing, self._device, origins)
            before = batch.evaluate(self._sharded or self._network)
            figures = self._find_gradients(batch, before)
        norm = self._adam.clip_gradients()
        figures |= {"gradient_norm": norm, "learning_rate": rate * self.multiplier}
        if not math.isfinite(sum(figures.values())):
            self._recover("the loss is not finite")
            return
        self._adam.step(figures["learning_rate"])
        if measure and batch and before:
            with torch.no_grad():
                after = batch.evaluate(self._sharded or self._network)
            figures |= _effects(batch, before, after)
            if not self._survives(figures, before):
                return
        self._average.update(steps)
        for name, figure in figures.items():
            self._pass[name].append(figure)

    def end_pass(self) -> dict[str, float]:
        """Steer the rate, keep this state to roll back to, and report the pass's means."""
        self.ensure_finite()
        means = {name: sum(figures) / len(figures) for name, figures in self._pass.items()}
        self._pass.clear()
        target = self._settings.kl_target
        if means and not target:
            self.multiplier = min(1.0, self.multiplier * 1.2)  # recovers from rollbacks
        elif means and means["kl"] > 2 * target:
            self._scale_multiplier(1 / 1.2)
        elif means and means["kl"] < target / 2:
            self._scale_multiplier(1.2)
        if means:
            self._rollbacks_in_a_row = 0
        _copy(self._live, into=self._kept)
        return means | {"multiplier": self.multiplier, "rollbacks": self.rollbacks}

    @torch.no_grad()
    def accuracy(self, samples: Samples) -> float:
        """How often the first choice of the weights that play is the target's."""
        self._network.eval()
        with self._average.in_the_network():
            logits, _ = self._network(samples.observations, samples.counts, samples.moves)
        self._network.train()
        ours, theirs = (
            row_argmax(scores, samples.counts)
            for scores in (logits.float().cpu().numpy(), samples.policy)
        )
        return float((ours == theirs).mean())

    def ensure_finite(self) -> None:
        if not math.isfinite(float(torch.stack([t.sum().float() for t in self._live]).sum())):
            self._recover("the weights are not finite")

    def weights(self) -> Arrays:
        """Those that play."""
        self.ensure_finite()
        return to_arrays(self._average.tensors)

    def state(self) -> Arrays:
        return {**self._adam.moments(), **self._average.newest()}

    def restore(self, arrays: Arrays) -> None:
        self._adam.restore_moments(arrays)
        self._average.restore_newest(arrays)
        _copy(self._live, into=self._kept)

    def _find_gradients(self, batch: TrainingBatch, output: NetworkOutput) -> dict[str, float]:
        """By autograd. Returns the losses."""
        policy_loss, value_loss = batch.losses(output)
        total = policy_loss + self._settings.value_weight * value_loss
        losses = {"policy_loss": policy_loss, "value_loss": value_loss}
        if self._extra_loss:
            losses["extra_loss"] = self._extra_loss(batch, output)
            total = total + losses["extra_loss"]
        self._adam.find_gradients(total)
        if self._sharded:
            self._sharded.backward()
        return {name: loss.item() for name, loss in losses.items()}

    def _survives(self, figures: dict[str, float], before: NetworkOutput) -> bool:
        if not math.isfinite(sum(figures.values())):
            self._recover("the outputs are not finite")
            return False
        floor = min(COLLAPSED_ENTROPY, figures["target_entropy"] / 2)
        if self._settings.entropy_guard and figures["entropy"] < floor <= before.entropy():
            self._roll_back("the policy's entropy collapsed")
            return False
        if 0 < 4 * self._settings.kl_target < figures["kl"]:
            self._scale_multiplier(1 / 1.5)
        return True

    def _recover(self, cause: str) -> None:
        if not self._settings.nonfinite_rollback:
            raise SparringError(f"{cause}, and training.nonfinite_rollback is off")
        self._roll_back(cause)

    def _roll_back(self, cause: str) -> None:
        _copy(self._kept, into=self._live)
        self._pass.clear()
        self._scale_multiplier(1 / 2)
        self.rollbacks += 1
        self._rollbacks_in_a_row += 1
        if self._rollbacks_in_a_row >= MOST_ROLLBACKS_IN_A_ROW:
            raise SparringError(
                f"{cause} after {MOST_ROLLBACKS_IN_A_ROW} rollbacks in a row; "
                "lower training.learning_rate"
            )

    def _scale_multiplier(self, factor: float) -> None:
        self.multiplier = min(max(self.multiplier * factor, LEAST_MULTIPLIER), MOST_MULTIPLIER)


def _copy(tensors: list[Tensor], *, into: list[Tensor]) -> None:
    for source, target in zip(tensors, into, strict=True):
        target.copy_(source)


def _effects(batch: TrainingBatch, before: NetworkOutput, after: NetworkOutput) -> dict[str, float]:
    return {
        "kl": before.divergence_to(after),
        "entropy": after.entropy(),
        "target_entropy": batch.target_entropy(),
        "explained_variance_before": batch.explained_variance(before),
        "explained_variance_after": batch.explained_variance(after),
    }
