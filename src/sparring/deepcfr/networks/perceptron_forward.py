"""A perceptron's forward pass from stored weights: NumPy on the CPU, torch on a GPU."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sparring.arrays import Array, Arrays, Floats
from sparring.errors import InputError

CPU_ROWS = 512  # at once, so that features and activations stay in the cache


class Forward:
    def __init__(self, weights: Arrays, name: str, shape: tuple[int, int], device: str) -> None:
        """`shape` is the inputs and outputs that the game needs."""
        layers: list[tuple[Any, Any]] = []
        while (key := f"{name}.{2 * len(layers)}") + ".weight" in weights:
            layers.append((weights[f"{key}.weight"].T.copy(), weights[f"{key}.bias"]))
        if not layers or (len(layers[0][0]), len(layers[-1][1])) != shape:
            raise InputError(f"the weights of {name} do not fit this game")
        self.device = "cpu"
        if device != "cpu":
            import torch

            from sparring.devices import choose_device

            if (chosen := choose_device(device)).type != "cpu":
                self.device = str(chosen)
                layers = [
                    (torch.tensor(w).to(chosen), torch.tensor(b).to(chosen)) for w, b in layers
                ]
        self._layers = layers
        self._outputs = shape[1]

    def __call__(self, observations: Array, features: Callable[[Array], Floats]) -> Floats:
        if self.device != "cpu":
            return self._on_gpu(features(observations))
        outputs = np.empty((len(observations), self._outputs), np.float32)
        for start in range(0, len(observations), CPU_ROWS):
            values = features(observations[start : start + CPU_ROWS])
            for depth, (weight, bias) in enumerate(self._layers):
                values = (np.maximum(values, 0, out=values) if depth else values) @ weight
                values += bias
            outputs[start : start + CPU_ROWS] = values
        return outputs

    def _on_gpu(self, features: Floats) -> Floats:
        import torch

        values = torch.from_numpy(features).to(self.device)
        for depth, (weight, bias) in enumerate(self._layers):
            values = torch.addmm(bias, values.relu_() if depth else values, weight)
        return values.cpu().numpy()
