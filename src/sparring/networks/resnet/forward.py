"""The ResNet for inference: each convolution, normalisation, sum and ReLU as one operation."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from sparring.kernels.arrays import Actions, Array, Floats, Ints
from sparring.networks.resnet.module import ResNet

SIZES_AN_OCTAVE = 4
ONE = (1, 1)


class _Layer:
    def __init__(self, convolution: nn.Conv2d, norm: nn.BatchNorm2d, dtype: torch.dtype) -> None:
        fused = fuse_conv_bn_eval(convolution, norm)
        assert fused.bias is not None
        self._weight = fused.weight.detach().to(dtype, memory_format=torch.channels_last)
        self._bias = fused.bias.detach().to(dtype)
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
    def __init__(self, network: ResNet) -> None:
        self.device = str(network.device)
        self._network = network.eval()
        self._dtype = torch.bfloat16 if network.is_mixed else torch.float32
        parts = list(network.tower.modules())
        convolutions = (part for part in parts if isinstance(part, nn.Conv2d))
        norms = (part for part in parts if isinstance(part, nn.BatchNorm2d))
        self._stem, *self._blocks, self._neck = (
            _Layer(convolution, norm, self._dtype)
            for convolution, norm in zip(convolutions, norms, strict=True)
        )

    def __call__(self, observations: Array, counts: Ints, moves: Actions) -> tuple[Floats, Floats]:
        # cuDNN plans anew for every batch size, which costs more than the batch. So sizes are few.
        step = max(2 ** (len(counts).bit_length() - 1) // SIZES_AN_OCTAVE, 8)
        spare = -len(counts) % step if self.device != "cpu" else 0
        padded = np.pad(observations, ((0, spare), (0, 0)))
        with torch.inference_mode():
            trunk = self._stem(self._network.planes(padded, self._dtype))
            for first, second in zip(self._blocks[::2], self._blocks[1::2], strict=True):
                trunk = second(first(trunk), trunk)
            logits, values = self._network.heads(self._neck(trunk)[: len(counts)], counts, moves)
        return logits.cpu().numpy(), values.cpu().numpy()
