"""The torch module from features to one output an action: the built-in one, or a plug-in's."""

from torch import Tensor, nn

from sparring.errors import InputError


class Layers(nn.Sequential):
    """Linear layers, with a ReLU between each two."""


def new_layers(inputs: int, outputs: int, width: int, depth: int) -> Layers:
    layers: list[nn.Module] = []
    for size in [inputs, *[width] * (depth - 1)]:
        layers += [nn.Linear(size, width), nn.ReLU()]
    last = nn.Linear(width, outputs)
    for parameter in last.parameters():
        nn.init.zeros_(parameter)  # so that play begins uniform
    return Layers(*layers, last)


def as_planes(features: Tensor) -> Tensor:
    """[B, F, 1, 1], so that one plug-in can serve both algorithms."""
    return features[:, :, None, None]


def outputs_of(module: nn.Module, features: Tensor) -> Tensor:
    """[B, A]. A plug-in's module may also return values, which are not used."""
    found = module(features if isinstance(module, Layers) else as_planes(features))
    outputs = found[0] if isinstance(found, tuple | list) else found
    if not isinstance(outputs, Tensor):
        raise InputError(f"the module must return a tensor, not {type(outputs).__name__}")
    return outputs.float()
