"""The ResNet for inference: each convolution, normalisation, sum and ReLU as one operation."""

import contextlib
import threading

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from sparring.kernels.arrays import Actions, Array, Floats, Ints
from sparring.networks.legal_logits import legal_logits
from sparring.networks.planes import planes_on
from sparring.networks.resnet.module import Heads, ResNet
from sparring.networks.transfers import fetching, moved, sent

SIZES_AN_OCTAVE = 8
ONE = (1, 1)


class _Layer:
    def __init__(
        self, convolution: nn.Conv2d, norm: nn.BatchNorm2d, dtype: torch.dtype, device: torch.device
    ) -> None:
        fused = fuse_conv_bn_eval(convolution, norm)
        assert fused.bias is not None
        self._weight = sent(
            fused.weight.detach().to(dtype, memory_format=torch.channels_last), device
        )
        self._bias = sent(fused.bias.detach().to(dtype), device)
        self._padding = tuple(size // 2 for size in convolution.kernel_size)
        self._in_cudnn = dtype == torch.bfloat16 and torch.version.cuda is not None

    def __call__(self, planes: Tensor, skipped: Tensor | None = None) -> Tensor:
        shape = (ONE, self._padding, ONE, 1)  # stride, padding, dilation, groups
        if not self._in_cudnn:
            out = nn.functional.conv2d(planes, self._weight, self._bias, *shape)
            return (out if skipped is None else out.add_(skipped)).relu_()
        if skipped is None:
            return torch.cudnn_convolution_relu(planes, self._weight, self._bias, *shape)
        return torch.cudnn_convolution_add_relu(
            planes, self._weight, skipped, 1, self._bias, *shape
        )


class ResNetForward:
    """Several threads may call it. On a GPU, one prepares its batch while another's is computed."""

    def __init__(self, network: ResNet, device: torch.device) -> None:
        """It takes the network over, which is on the CPU. Nothing here waits for the GPU, which
        may be busy with the last version's batches."""
        self.device = str(device)
        self._device = device
        self._encoding = network.encoding
        self._dtype = torch.bfloat16 if network.is_mixed_on(device) else torch.float32
        parts = list(network.eval().tower.modules())
        convolutions = (part for part in parts if isinstance(part, nn.Conv2d))
        norms = (part for part in parts if isinstance(part, nn.BatchNorm2d))
        self._stem, *self._blocks, self._neck = (
            _Layer(convolution, norm, self._dtype, device)
            for convolution, norm in zip(convolutions, norms, strict=True)
        )
        self._heads = Heads(*(moved(head, device) for head in network.heads()))
        # Two batches whose operations were queued in turns would both end late, and together.
        self._queueing = contextlib.nullcontext() if device.type == "cpu" else threading.Lock()

    def __call__(self, observations: Array, counts: Ints, moves: Actions) -> tuple[Floats, Floats]:
        with self._queueing:
            fetched = fetching(*self.queued(observations, counts, moves))
        logits, values = fetched()
        return logits, values

    @torch.inference_mode()
    def queued(self, observations: Array, counts: Ints, moves: Actions) -> tuple[Tensor, Tensor]:
        """The outputs, on the device."""
        planes = planes_on(self._device, self._encoding, self._padded(observations), self._dtype)
        trunk = self._stem(planes)
        for first, second in zip(self._blocks[::2], self._blocks[1::2], strict=True):
            trunk = second(first(trunk), trunk)
        logits, values = self._heads(self._neck(trunk))
        return legal_logits(logits, self._encoding, counts, moves), values[: len(counts)]

    def _padded(self, observations: Array) -> Array:
        """cuDNN plans anew for every batch size, which costs more than the batch. So sizes are
        few."""
        rows = len(observations)
        step = max(2 ** (rows.bit_length() - 1) // SIZES_AN_OCTAVE, 8)
        if self._device.type == "cpu" or rows % step == 0:
            return observations
        return np.pad(observations, ((0, -rows % step), (0, 0)))
