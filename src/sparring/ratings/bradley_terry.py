"""Elo ratings from one Bradley-Terry fit over all games, with 95% intervals.

A draw is half a win. The prior is Jeffreys's (Firth 1993; Kosmidis and Firth 2021): it adds one
drawn game for each player but one, shared among the pairings by their leverage, so a player that
wins every game still has a finite rating. An interval comes from the profile likelihood, scaled by
the variance that was seen between pairs of games.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sparring.kernels.arrays import Array
from sparring.ratings.elo import PAIR_SCORES
from sparring.ratings.intervals import Z

ELO_A_LOGIT = 400 / math.log(10)
TOLERANCE, MOST_STEPS, LONGEST_STEP = 1e-5, 200, 2.0  # in logits
RIDGE = 1e-10  # keeps a matrix invertible where a win is certain


class PairScores(NamedTuple):
    a: int
    b: int
    pair_scores: Sequence[float]  # pairs of games in which `a` scored 0, ½, 1, 1½ and 2 points


class EloRating(NamedTuple):
    elo: float
    interval: tuple[float, float]
    # "lower" if it gave up no point on any path to the anchor, so that only the prior limits it;
    # "upper" if it took none; "either" if it is free both ways; and otherwise "".
    bound: str


def fit_ratings(
    pairings: Sequence[PairScores], anchor: int, *, profile: bool = True
) -> dict[int, EloRating]:
    """For each player that games link to the anchor, which is at 0.

    Without `profile` the intervals are Wald's, which are much quicker for hundreds of players.
    """
    played = [p for p in pairings if sum(p.pair_scores) and p.a != p.b]
    links = [link for p in played for link in ((p.a, p.b), (p.b, p.a))]
    players = _reached(anchor, links)
    if len(players) == 1:
        return {anchor: EloRating(0.0, (0.0, 0.0), "")}
    places = {player: place for place, player in enumerate(players)}
    played = [PairScores(places[a], places[b], scores) for a, b, scores in played if a in places]
    fit, bounds = _Fit(played, len(players)), _bounds(played, len(players))
    ratings = {}
    for place, player in enumerate(players):
        low, high = (ELO_A_LOGIT * fit.limit(place, side, profile) for side in (-1, 1))
        ratings[player] = EloRating(ELO_A_LOGIT * fit.strengths[place], (low, high), bounds[place])
    return ratings


class _Likelihood(NamedTuple):
    """E pairings of N players. Player 0 is the anchor."""

    a: Array  # [E]
    b: Array  # [E]
    points: Array  # [E], of `a`
    games: Array  # [E]

    def chances(self, strengths: Array) -> Array:
        return np.asarray(np.exp(-np.logaddexp(0, strengths[self.b] - strengths[self.a])))

    def value(self, strengths: Array) -> float:
        gaps = strengths[self.a] - strengths[self.b]
        return float(self.points @ gaps - self.games @ np.logaddexp(0, gaps))

    def gradient(self, strengths: Array) -> Array:
        surplus, count = self.points - self.games * self.chances(strengths), len(strengths)
        return np.bincount(self.a, surplus, count) - np.bincount(self.b, surplus, count)

    def weights(self, strengths: Array) -> Array:
        chances = self.chances(strengths)
        return np.asarray(self.games * chances * (1 - chances))

    def information(self, strengths: Array) -> Array:
        count = len(strengths)
        links = np.bincount(self.a * count + self.b, self.weights(strengths), count * count)
        links = links.reshape(count, count) + links.reshape(count, count).T
        return np.asarray(np.diag(links.sum(axis=1) + RIDGE) - links)

    def covariance(self, strengths: Array) -> Array:
        return np.pad(np.linalg.inv(self.information(strengths)[1:, 1:]), ((1, 0), (1, 0)))

    def improved(self, strengths: Array, free: Array) -> Array:
        """After one Newton step on the free players, halved until it helps."""
        step, information = np.zeros(len(strengths)), self.information(strengths)[free][:, free]
        step[free] = np.linalg.solve(information, self.gradient(strengths)[free])
        step /= max(np.abs(step).max() / LONGEST_STEP, 1)
        before = self.value(strengths)
        while np.abs(step).max() > TOLERANCE and self.value(strengths + step) < before:
            step /= 2
        return np.asarray(strengths + step)

    def maximised(self, strengths: Array, free: Array) -> Array:
        for _ in range(MOST_STEPS * bool(len(free))):
            before, strengths = strengths, self.improved(strengths, free)
            if np.abs(strengths - before).max() < TOLERANCE:
                break
        return strengths


class _Fit:
    def __init__(self, pairings: Sequence[PairScores], players: int) -> None:
        a, b, scores = (np.array(column) for column in zip(*pairings, strict=True))
        seen = _Likelihood(a, b, 2 * scores @ PAIR_SCORES, 2.0 * scores.sum(axis=1))
        self.strengths: Array = np.zeros(players)
        for _ in range(MOST_STEPS):
            spread = seen.covariance(self.strengths)
            gap_variance = spread[a, a] + spread[b, b] - 2 * spread[a, b]
            leverage = seen.weights(self.strengths) * gap_variance
            self._with_prior = _Likelihood(a, b, seen.points + leverage / 2, seen.games + leverage)
            before = self.strengths
            self.strengths = self._with_prior.improved(before, np.arange(1, players))
            if np.abs(self.strengths - before).max() < TOLERANCE:
                break
        self._covariance = self._with_prior.covariance(self.strengths)
        dispersion = _dispersions(scores, seen.chances(self.strengths), leverage)
        influence = (self._covariance[a] - self._covariance[b]) ** 2
        self._variances = (self._with_prior.weights(self.strengths) * dispersion) @ influence

    def limit(self, player: int, side: int, profile: bool) -> float:
        """The low or the high end of a player's interval."""
        if player == 0:
            return 0.0
        likelihood, column = self._with_prior, self._covariance[player]
        half = Z * math.sqrt(self._variances[player])
        strengths = self.strengths + side * half * column / column[player]
        floor = likelihood.value(self.strengths) - half**2 / column[player] / 2
        others = np.delete(np.arange(len(strengths)), [0, player])
        for _ in range(MOST_STEPS * profile):
            strengths = likelihood.maximised(strengths, others)
            step = (floor - likelihood.value(strengths)) / likelihood.gradient(strengths)[player]
            strengths += step * column / column[player]
            if abs(step) < 100 * TOLERANCE:
                break
        return float(strengths[player])


def _dispersions(scores: Array, chances: Array, leverage: Array) -> Array:
    """The variance of each pairing's pairs, as a multiple of that of two games that are independent
    and never drawn. Draws lower it, and it is 2 if the games of a pair always end alike."""
    seen = (scores * (PAIR_SCORES - chances[:, None]) ** 2).sum(axis=1)
    expected = np.maximum(scores.sum(axis=1) - leverage, 0) * chances * (1 - chances) / 2
    # One imagined pair lost and one won keep a run of equal pairs from looking certain.
    pooled = (seen.sum() + 0.5) / (expected.sum() + 0.25)
    # A short or one-sided pairing says little of its own variance, and leans on the others'.
    return np.asarray((seen + pooled) / (expected + 1))


def _bounds(pairings: Sequence[PairScores], players: int) -> list[str]:
    scored = [(p.a, p.b) for p in pairings if sum(p.pair_scores[1:])]
    scored += [(p.b, p.a) for p in pairings if sum(p.pair_scores[:-1])]
    capped, floored = set(_reached(0, scored)), set(_reached(0, [(b, a) for a, b in scored]))
    names = {(True, True): "", (True, False): "upper", (False, True): "lower"}
    return [names.get((n in capped, n in floored), "either") for n in range(players)]


def _reached(start: int, links: Sequence[tuple[int, int]]) -> list[int]:
    """The start first."""
    onward: dict[int, set[int]] = {}
    for source, target in links:
        onward.setdefault(source, set()).add(target)
    reached = [start]
    for player in reached:
        reached += sorted(onward.get(player, set()).difference(reached))
    return reached
