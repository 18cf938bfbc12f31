"""The card abstraction: on each street, k-means over what the card model says of a hand.

Each of the 169 kinds of hole has its own bucket. A bucket forgets those of earlier streets.
"""

from collections.abc import Sequence

import numpy as np

from sparring.holdem.blueprint.card_model import CardModel
from sparring.holdem.blueprint.encoding import F_RANKS, strength_features, views_from
from sparring.holdem.cards.deck import HOLES, STREETS, shuffled_deals, visible_cards_of
from sparring.holdem.cards.kinds import EXAMPLES
from sparring.kernels.arrays import Array, Arrays, Floats, column

CENTROIDS = tuple(f"centroids.{street}" for street in STREETS)
HANDS_A_BUCKET, ROUNDS = 100, 20
BLOCK_ROWS = 512  # at once, so that their distances stay in the cache


class Abstraction:
    def __init__(self, weights: Arrays, counts: Sequence[int]) -> None:
        self._centroids = [
            column(weights, name, np.float32, count, F_RANKS)
            for name, count in zip(CENTROIDS, counts, strict=True)
        ]

    def buckets(self, views: Array, streets: Array) -> Array:
        features, buckets = strength_features(views), np.zeros(len(views), np.uint16)
        for street, centroids in enumerate(self._centroids):
            rows = np.flatnonzero(streets == street)
            if rows.size:
                buckets[rows] = _nearest(features[rows], centroids)
        return buckets


def fit_centroids(cards: CardModel, counts: Sequence[int], rng: np.random.Generator) -> Arrays:
    def features(visible_cards: Array) -> Floats:
        return strength_features(views_from(visible_cards, cards.outputs(visible_cards)))

    holes = visible_cards_of(HOLES, HOLES[:1, :1], 0)
    centroids = [features(holes[EXAMPLES])]
    for street, count in enumerate(counts[1:], start=1):
        deals = shuffled_deals(HANDS_A_BUCKET * count, rng)
        hands = features(visible_cards_of(deals[:, :2], deals[:, 4:], street))
        centroids.append(_k_means(hands, count, rng))
    return dict(zip(CENTROIDS, centroids, strict=True))


def _k_means(points: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Lloyd's algorithm from a k-means++ start, which finds the rare and very strong hands."""
    centroids, distances = np.empty((count, points.shape[1]), np.float32), np.full(len(points), 1e9)
    for centroid in centroids:
        centroid[:] = rng.choice(points, p=distances / distances.sum())
        gaps = points - centroid
        distances = np.minimum(distances, np.einsum("pf,pf->p", gaps, gaps) + 1e-12)
    for _ in range(ROUNDS):
        nearest = _nearest(points, centroids)
        sums = np.column_stack([np.bincount(nearest, values, count) for values in points.T])
        sizes = np.bincount(nearest, minlength=count)[:, None]
        centroids = np.where(sizes > 0, sums / np.maximum(sizes, 1), centroids).astype(np.float32)
    return centroids


def _nearest(points: Floats, centroids: Floats) -> Array:
    halves = np.square(centroids).sum(axis=1) / 2
    blocks = np.split(points, range(BLOCK_ROWS, len(points), BLOCK_ROWS))
    return np.concatenate([(block @ centroids.T - halves).argmax(axis=1) for block in blocks])
