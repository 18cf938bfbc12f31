"""What Deep CFR needs from a two-player zero-sum game with chance and hidden information."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from sparring.errors import InputError
from sparring.kernels.arrays import Array, Arrays, Floats, Ints, column
from sparring.runtime.predictor import Predictor

if TYPE_CHECKING:
    import torch

ENDED = -1


class Decisions(NamedTuple):
    """B decision points, which fall into K information sets with A actions each."""

    infosets: Array  # [B], indices into the rest
    observations: Array  # [K, observation_size]
    players: Array  # [K]
    legal: Array  # [K, A] bool
    scales: Floats  # [K, A], the unit that each action's advantage is learned in


class Steps(NamedTuple):
    """Where B actions led, once chance had moved too."""

    nodes: Ints  # or ENDED
    values: Floats  # for player 0; along a line of play they add up to its payoff, on average


class Part(NamedTuple):
    """Adjacent columns of B observations' features, with rows that are alike listed once."""

    features: Floats  # [D, columns]
    rows: Ints  # [B], indices into those


def whole(features: Floats) -> list[Part]:
    return [Part(features, np.arange(len(features), dtype=np.int32))]


class HiddenEncoding(Protocol):
    """How networks see a game. Methods are safe on whatever `accepts` lets through."""

    observation_size: int
    observation_dtype: type[np.generic]
    num_actions: int
    num_features: int

    def accepts(self, observations: Array) -> bool: ...

    def players(self, observations: Array) -> Array: ...

    def features(self, observations: Array) -> Floats: ...

    def parts(self, observations: Array) -> list[Part]:
        """The same features, from left to right."""

    def device_features(self, device: "torch.device") -> Callable[["torch.Tensor"], "torch.Tensor"]:
        """The same again, from observations on that device."""


def checked_observations(encoding: HiddenEncoding, arrays: Arrays, name: str) -> Array:
    """Observations from outside, provided that compiled code can safely read them."""
    observations = column(arrays, name, encoding.observation_dtype, None, encoding.observation_size)
    if not encoding.accepts(observations):
        raise InputError("an observation is not one of this game")
    return observations


class Deals(Protocol):
    """The game with chance fixed in N ways. A decision point is a deal and a node."""

    cards: Array  # [N, ...], what tells one deal from another

    def start(self) -> Steps: ...

    def observe(self, deals: Ints, nodes: Ints) -> Decisions: ...

    def baselines(self, deals: Ints, nodes: Ints) -> Floats:
        """[B, A], each action's value for player 0. Good guesses cut noise; none can add bias."""

    def step(self, deals: Ints, nodes: Ints, actions: Array) -> Steps: ...


class HiddenGame(Protocol):
    name: str

    @property
    def encoding(self) -> HiddenEncoding: ...

    def deals(self, count: int, rng: np.random.Generator, predictor: Predictor) -> Deals:
        """The predictor has any model that the game's observations need."""
