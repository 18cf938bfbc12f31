"""A network's forward and backward passes, spread over the learner's ranks."""

import functools
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm

from sparring.kernels.arrays import Actions, Array, Arrays, Ints, offsets
from sparring.networks.ranks import Ranks, flattened, shaped_like

TRAIN, MEASURE = "train", "measure"


class ShardedNetwork:
    """On rank 0 it is called like the network, and gives the whole batch's outputs. So the loss
    and the guards see what they would see alone. The other ranks `follow`."""

    def __init__(self, network: nn.Module, ranks: Ranks) -> None:
        self._network, self._ranks = network, ranks
        self._weights = list(network.parameters())
        self._own: list[tuple[Tensor, slice]] = []  # this rank's outputs, and their places
        self._outputs = torch.zeros(0)  # every logit, then every value
        for layer in network.modules():
            if isinstance(layer, _BatchNorm):
                layer.forward = functools.partial(_normalise, layer, layer.forward, ranks)  # type: ignore[method-assign]

    def __call__(self, observations: Array, counts: Ints, moves: Actions) -> tuple[Tensor, Tensor]:
        batch = {"observations": observations, "counts": counts, "moves": moves}
        self._ranks.announce(TRAIN if torch.is_grad_enabled() else MEASURE, batch)
        self._forward(**batch)
        return self._outputs[: len(moves)], self._outputs[len(moves) :]

    def follow(self, job: str, batch: Arrays) -> None:
        with torch.set_grad_enabled(job == TRAIN):
            self._forward(**batch)
        if job == TRAIN:
            self._network.zero_grad()
            self.backward()

    def backward(self) -> None:
        """On rank 0, after the loss's: adds the whole batch's gradients to the weights'."""
        outputs = self._outputs
        slopes = self._ranks.share(
            torch.empty_like(outputs) if outputs.grad is None else outputs.grad
        )
        torch.stack([own.dot(slopes[at]) for own, at in self._own]).sum().backward()  # type: ignore[no-untyped-call]
        # A loss plug-in may reach weights that the outputs do not, but only on rank 0.
        padded = [torch.zeros_like(w) if w.grad is None else w.grad for w in self._weights]
        sums = shaped_like(self._ranks.collect(flattened(padded)), padded)
        for gradient, total in zip(padded, sums, strict=True):
            gradient.copy_(total)

    def _forward(self, observations: Array, counts: Ints, moves: Actions) -> None:
        self._ranks.share_weights(self._weights)
        rows, starts = self._ranks.rows(len(counts)), offsets(counts)
        cells = slice(starts[rows.start], starts[rows.stop])
        logits, values = self._network(observations[rows], counts[rows], moves[cells])
        after_logits = slice(len(moves) + rows.start, len(moves) + rows.stop)
        self._own = [(logits, cells), (values, after_logits)]
        outputs = logits.new_zeros(len(moves) + len(counts))
        for own, places in self._own:
            outputs[places] = own.detach()
        self._outputs = self._ranks.collect(outputs).requires_grad_(torch.is_grad_enabled())


def _normalise(layer: _BatchNorm, alone: Any, ranks: Ranks, inputs: Tensor) -> Tensor:
    """Batch normalisation over every rank's rows. Torch's `SyncBatchNorm` needs a GPU."""
    if not layer.training:
        return alone(inputs)  # type: ignore[no-any-return]
    with torch.no_grad():
        mean, variance = (s.double() for s in torch.batch_norm_update_stats(inputs, None, None, 0))
        moments = torch.stack([torch.ones_like(mean), mean, variance + mean.square()])
        count, total, squares = ranks.add_up(moments * inputs[:, 0].numel())
        mean, variance = total / count, (squares / count - (total / count).square()).clamp(min=0)
        if layer.running_mean is not None and layer.running_var is not None:
            assert layer.num_batches_tracked is not None
            share = layer.momentum or 1 / (int(layer.num_batches_tracked) + 1)
            layer.num_batches_tracked += 1
            layer.running_mean.lerp_(mean.float(), share)
            layer.running_var.lerp_((variance * count / (count - 1)).float(), share)
    moments = torch.stack([count, mean, variance]).float()
    return _Normalised.apply(inputs, layer.weight, layer.bias, moments, layer.eps, ranks)  # type: ignore[no-any-return,no-untyped-call]


class _Normalised(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, weight: Any, bias: Any, moments: Tensor, eps: float, ranks: Ranks
    ) -> Tensor:
        ctx.save_for_backward(inputs, weight, moments)
        ctx.eps, ctx.ranks = eps, ranks
        return nn.functional.batch_norm(inputs, moments[1], moments[2], weight, bias, eps=eps)

    @staticmethod
    def backward(ctx: Any, slopes: Tensor) -> tuple[Tensor | None, ...]:
        """As if the mean and the variance were fixed, less what the inputs do through them."""
        inputs, weight, (count, mean, variance) = ctx.saved_tensors
        scale = (variance + ctx.eps).rsqrt()
        gain = torch.ones_like(scale) if weight is None else weight
        direct, for_weight, for_bias = torch.ops.aten.native_batch_norm_backward(
            slopes, inputs, gain, mean, variance, mean, scale, False, ctx.eps, [True] * 3
        )
        along, shift = (
            ctx.ranks.add_up(torch.stack([for_weight * scale, for_bias])) * gain * scale / count
        )
        by_channel = (-1, *[1] * (inputs.ndim - 2))
        direct.addcmul_(inputs, along.view(by_channel), value=-1)
        direct.add_((along * mean - shift).view(by_channel))
        own = (None, None) if weight is None else (for_weight, for_bias)
        return direct, *own, None, None, None
