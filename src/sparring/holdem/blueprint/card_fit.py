"""Fits the card model to computed labels."""

import numpy as np
import torch

from sparring.holdem.blueprint.card_model import (
    ERROR,
    PREFLOP,
    CardModel,
)
from sparring.holdem.blueprint.encoding import CARD_MODEL
from sparring.holdem.blueprint.settings import CardFit
from sparring.holdem.cards.deck import FLOP, HOLES, TURN, shuffled_deals, visible_cards_of
from sparring.holdem.cards.equity import BINS, EXACT, histograms
from sparring.holdem.cards.features import NUM_CARD_FEATURES, card_features
from sparring.holdem.cards.kinds import EXAMPLES
from sparring.kernels.arrays import Array, Arrays
from sparring.networks.perceptron.device_samples import DeviceSamples
from sparring.networks.perceptron.layers import new_layers
from sparring.networks.perceptron.loss import cross_entropy
from sparring.networks.perceptron.network import Fitting, Perceptron
from sparring.networks.perceptron.samples import WeightedSamples

RUNOUTS = 8  # a label; sampled ones are unbiased, so many rough labels beat a few exact ones
LABELS_A_PREFLOP_RUNOUT = 25
HELD_OUT = 200  # flops, and as many turns
FITTING = Fitting(torch.Tensor.float, cross_entropy, batch_size=512)
FIRST_RATE, LAST_RATE = 5e-3, 1e-4


def fit_card_model(settings: CardFit, device: torch.device, seed: int) -> Arrays:
    rng = np.random.default_rng(seed)
    visible_cards = random_visible_cards(settings.labels, rng)
    labels = histograms(visible_cards, RUNOUTS, rng)[0]
    samples = WeightedSamples(
        card_features(visible_cards), labels, np.ones(len(labels), np.float32)
    )
    layers = new_layers(NUM_CARD_FEATURES, BINS, width=96, depth=2)
    network = Perceptron(CARD_MODEL, layers, FITTING, device)
    rates = np.linspace(FIRST_RATE, LAST_RATE, settings.steps)
    network.fit(DeviceSamples.of(samples, device), rates, rng)

    preflops = visible_cards_of(HOLES, HOLES[:1, :1], 0)
    one_of_each = preflops[EXAMPLES]
    table = histograms(one_of_each, settings.labels // LABELS_A_PREFLOP_RUNOUT, rng)[0]
    weights = {**network.weights(), PREFLOP: table}
    error = equity_error(weights, random_visible_cards(2 * HELD_OUT, rng))
    return weights | {ERROR: np.array([error], np.float32)}


def random_visible_cards(count: int, rng: np.random.Generator) -> Array:
    deals = shuffled_deals(count, rng)
    return visible_cards_of(deals[:, :2], deals[:, 4:], np.resize([FLOP, TURN], count))


def equity_error(weights: Arrays, visible_cards: Array) -> float:
    """The mean distance from the equity over every runout and every opposing hand."""
    exact = histograms(visible_cards, EXACT, np.random.default_rng(0))[1]
    return float(np.abs(CardModel(weights).outputs(visible_cards)["equities"] - exact).mean())
