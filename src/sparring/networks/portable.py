"""Trained networks as plain torch modules, which need nothing of Sparring's to run or to export.

Each takes `legal` [B, A] and gives logits [B, A] that are `ILLEGAL_LOGIT` elsewhere, so that their
softmax is the policy.
"""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from sparring.kernels.arrays import Arrays
from sparring.networks.perceptron.layers import outputs_of
from sparring.networks.policies import ILLEGAL_LOGIT
from sparring.networks.resnet.module import ResNet
from sparring.networks.sparse.module import SparseNet


class PortableModule(nn.Module):
    outputs: tuple[str, ...] = ("logits", "values")

    def __init__(self, network: nn.Module, example: Arrays) -> None:
        """`example` is a batch of its inputs, in their order."""
        super().__init__()
        self.network = network
        self.inputs = tuple(example)
        self.example: Mapping[str, Tensor] = {k: torch.tensor(v) for k, v in example.items()}
        self.eval()


class PortableSparse(PortableModule):
    network: SparseNet

    def forward(
        self, features: Tensor, actions: Tensor, move_features: Tensor, legal: Tensor
    ) -> tuple[Tensor, Tensor]:
        scores, values = self.network.padded(features, move_features)
        spare = legal.shape[1]  # the column that padding goes to
        columns = torch.where(actions < 0, spare, actions).long()
        logits = scores.new_zeros((legal.shape[0], spare + 1)).scatter(1, columns, scores)
        return logits[:, :spare].where(legal, ILLEGAL_LOGIT), values


class PortableResNet(PortableModule):
    network: ResNet

    def forward(self, planes: Tensor, legal: Tensor) -> tuple[Tensor, Tensor]:
        logits, values = self.network.heads()(self.network.tower(planes))
        return logits.where(legal, ILLEGAL_LOGIT), values


class PortablePlugin(PortableModule):
    def forward(self, planes: Tensor, legal: Tensor) -> tuple[Tensor, Tensor]:
        logits, values = self.network(planes)
        return logits.where(legal, ILLEGAL_LOGIT), values.clamp(-1, 1)


class PortablePolicy(PortableModule):
    outputs = ("logits",)

    def forward(self, features: Tensor, legal: Tensor) -> Tensor:
        return outputs_of(self.network, features).where(legal, ILLEGAL_LOGIT)
