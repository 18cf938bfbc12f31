"""A run's ratings as one Elo curve over its versions, baselines and engines."""

import re
from collections.abc import Sequence

import numpy as np

from sparring.evaluation.bradley_terry import Pairing, fit_ratings
from sparring.v1.results_pb2 import EloCurve, EloPoint, MatchResult, PlayerRating, Rating

OWN_VERSION = re.compile(r"[a-z ]+ \(v([0-9]+)\)")  # as "best (v12)"

_Player = tuple[int, int] | str
"""A version with its simulations a move, or an opponent's label."""


def elo_curve(ratings: Sequence[Rating]) -> EloCurve:
    """Empty for poker. The ratings are oldest first."""
    places: dict[_Player, int] = {}
    pairings, rated = [], dict[int, Rating]()
    for rating in ratings:
        for match in (match for match in rating.matches if match.HasField("score")):
            own = OWN_VERSION.fullmatch(match.b)
            opponent = (int(own[1]), rating.simulations) if own else match.b
            a = places.setdefault((rating.version, rating.simulations), len(places))
            pairings.append(Pairing(a, places.setdefault(opponent, len(places)), _pairs(match)))
            rated[a] = rating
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


def _pairs(match: MatchResult) -> list[float]:
    """An earlier release stored only the games' results, which are then taken as independent."""
    if match.pair_scores:
        return list(match.pair_scores)
    games = [match.losses, match.draws, match.wins]
    return list(np.convolve(games, games) / (2 * max(match.games, 1)))
