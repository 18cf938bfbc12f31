"""Base classes for a network, a loss term or a self-play search of your own.

A plug-in is a frozen pydantic model: its fields are its settings. See docs/extending.md.
In shapes, A is the number of actions in the game's policy, and C, H and W are its input planes.
In Deep CFR the planes are its F features, as [F, 1, 1].
"""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sparring.config.section import Section

if TYPE_CHECKING:
    from torch import Tensor, nn

__all__ = [
    "AdvantageBatch",
    "LossBatch",
    "LossPlugin",
    "NetworkPlugin",
    "Nodes",
    "SearchPlugin",
    "SearchResult",
]


class NetworkPlugin(Section):
    """For the entry point group `sparring.networks`. A run chooses it with `network.kind`."""

    @abstractmethod
    def build(self, plane_shape: tuple[int, int, int], num_actions: int) -> "nn.Module":
        """A new module from float32 planes [B, C, H, W] to logits [B, A] and values [B].

        Values are in [-1, 1], for the side to move. Logits of illegal actions are ignored.
        Deep CFR builds three, and reads the logits of two as advantages. It needs no values.
        """


@dataclass(frozen=True, kw_only=True)
class LossBatch:
    """B training positions, on the network's device. The network's outputs carry gradients."""

    network: "nn.Module"  # what `NetworkPlugin.build` returned, or a built-in network
    planes: "Tensor"  # [B, C, H, W]
    legal: "Tensor"  # [B, A], bool
    log_policy: "Tensor"  # [B, A]; -1e9 where illegal, so that 0 times it is 0
    values: "Tensor"  # [B]
    target_policy: "Tensor"  # [B, A]
    target_values: "Tensor"  # [B]
    finished: "Tensor"  # [B], bool: the game was played to its end. Elsewhere the next two are 0
    outcomes: "Tensor"  # [B], -1, 0 or 1 for the side to move
    plies_left: "Tensor"  # [B], int64, from 1 at a game's last position
    weights: "Tensor"  # [B], each row's share in the built-in loss; they sum to 1


@dataclass(frozen=True, kw_only=True)
class AdvantageBatch:
    """B information states of one player, for that player's advantage network in Deep CFR."""

    network: "nn.Module"
    planes: "Tensor"  # [B, F, 1, 1]
    legal: "Tensor"  # [B, A], bool
    advantages: "Tensor"  # [B, A], with gradients; 0 where illegal
    target_advantages: "Tensor"  # [B, A]; 0 where illegal
    weights: "Tensor"  # [B], each row's share in the built-in loss; they sum to 1


class LossPlugin(Section):
    """For the entry point group `sparring.losses`. A run chooses it with `training.extra_loss`."""

    def loss(self, batch: LossBatch) -> "Tensor":
        """A scalar, which is added to the policy's loss. In Deep CFR that is the average policy."""
        raise NotImplementedError

    def advantage_loss(self, batch: AdvantageBatch) -> "Tensor":
        """Deep CFR only: a scalar, which is added to an advantage network's loss."""
        raise NotImplementedError

    @classmethod
    def defines(cls, method: str) -> bool:
        """A subclass defines one of the two, or both."""
        return getattr(cls, method) is not getattr(LossPlugin, method)


@dataclass(frozen=True, kw_only=True)
class Nodes:
    """N positions of a search, evaluated by the newest network."""

    ids: NDArray[np.int64]  # [N], for `expand`; valid until the search returns
    players: NDArray[np.int8]  # [N], who moves: 0 or 1. In some games a player moves twice.
    ended: NDArray[np.bool_]  # [N]
    legal: NDArray[np.bool_]  # [N, A]; none where the game has ended
    priors: NDArray[np.float32]  # [N, A]; 0 where illegal
    values: NDArray[np.float32]  # [N], for `players`; the game's result where it has ended


@dataclass(frozen=True, kw_only=True)
class SearchResult:
    """What to play at B roots, and what to learn from them."""

    actions: NDArray[np.integer[Any]]  # [B], legal
    policy: NDArray[np.floating[Any]]  # [B, A], the target; a row sums to 1 over legal actions
    values: NDArray[np.floating[Any]]  # [B], in [-1, 1] for the side to move


class SearchPlugin(Section):
    """For the entry point group `sparring.searches`. A run chooses it with `search.method`."""

    @abstractmethod
    def search(
        self,
        roots: Nodes,
        expand: Callable[[ArrayLike, ArrayLike], Nodes],
        rng: np.random.Generator,
    ) -> SearchResult:
        """Choose one move in each of a batch of self-play games.

        `expand(ids, actions)` plays `actions[i]` at node `ids[i]` and evaluates the children
        together. Let its exceptions through: the search is called again once inference is back.
        """
