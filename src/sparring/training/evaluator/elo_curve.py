"""A run's ratings as one Elo curve over its versions, baselines and engines."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sparring.ratings.bradley_terry import EloRating, PairScores, fit_ratings
from sparring.v1.results_pb2 import EloCurve, EloPoint, MatchResult, PlayerRating, Rating

OWN_VERSION = re.compile(r"[a-z ]+ \(v([0-9]+)\)")  # as "best (v12)"

_Player = tuple[int, int] | str
"""A version with its simulations a move, or an opponent's label."""


class _Games(NamedTuple):
    places: dict[_Player, int]
    pairings: list[PairScores]
    rated: dict[int, Rating]  # by place


def elo_lead(ratings: Sequence[Rating], other: int) -> EloRating | None:
    """Of the last rating's version over another, from all the games. None if none link them."""
    places, pairings, _ = _games_of(ratings)
    last = ratings[-1]
    if (other, last.simulations) not in places:
        return None
    fitted = fit_ratings(pairings, places[other, last.simulations], profile=False)
    return fitted.get(places[last.version, last.simulations])


def elo_curve(ratings: Sequence[Rating]) -> EloCurve:
    """Empty for poker. The ratings are oldest first."""
    places, pairings, rated = _games_of(ratings)
    if not pairings:
        return EloCurve()
    first = min(player for player in places if not isinstance(player, str))
    fitted = fit_ratings(pairings, places[first], profile=False)
    curve = EloCurve()
    for player, place in places.items():
        if not (found := fitted.get(place)):
            continue
        elo, interval = round(found.elo, 1), [round(end, 1) for end in found.interval]
        if isinstance(player, str):
            curve.opponents.append(PlayerRating(player=player, elo=elo, interval=interval))
        elif place in rated:
            samples = rated[place].samples
            curve.versions.append(
                EloPoint(version=player[0], samples=samples, elo=elo, interval=interval)
            )
    curve.versions.sort(key=lambda point: point.version)
    curve.opponents.sort(key=lambda opponent: opponent.elo)
    return curve


def _games_of(ratings: Sequence[Rating]) -> _Games:
    games = _Games({}, [], {})
    for rating in ratings:
        met: set[_Player] = set()
        for match in (match for match in rating.matches if match.HasField("score")):
            own = OWN_VERSION.fullmatch(match.b)
            opponent = (int(own[1]), rating.simulations) if own else match.b
            if opponent in met:  # as both `first` and `best`, say, in the very same games
                continue
            met.add(opponent)
            a = games.places.setdefault((rating.version, rating.simulations), len(games.places))
            b = games.places.setdefault(opponent, len(games.places))
            games.pairings.append(PairScores(a, b, _pairs(match)))
            games.rated[a] = rating
    return games


def _pairs(match: MatchResult) -> list[float]:
    """Where a rating has only the games' results, they are taken as independent."""
    if match.pair_scores:
        return list(match.pair_scores)
    games = [match.losses, match.draws, match.wins]
    return list(np.convolve(games, games) / (2 * max(match.games, 1)))
