"""From pairs of games to a cross table and ratings."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sparring.games.player import MatchKind
from sparring.matches.arena import Arena
from sparring.matches.records import Pairs
from sparring.players.specs import LlmSpec, ModelSpec, PlayerSpec
from sparring.ratings.bradley_terry import Pairing, fit_ratings
from sparring.ratings.winnings import risk_of
from sparring.v1.results_pb2 import MatchResult, PlayerRating, TournamentResult

Games = Mapping[tuple[int, int], Pairs]
"""By the places of A and B among the players. None is empty."""

MOST_PROFILED = 40  # players; with more, Wald's intervals take the place of the profile's


def standings(
    arena: Arena[Any], players: Sequence[PlayerSpec], games: Games, anchor: int
) -> TournamentResult:
    matches = [_match(arena, players[a], players[b], pairs) for (a, b), pairs in games.items()]
    own: list[list[Pairs]] = [[] for _ in players]
    for (a, b), pairs in games.items():
        own[a].append(pairs)
        own[b].append(pairs.swapped())
    ratings = list(map(_tally, players, own))
    is_board = arena.kind == MatchKind.BOARD
    for rating, pairings in zip(ratings, own, strict=True):
        if pairings and is_board:
            total = sum(float(pairs.results.sum()) for pairs in pairings)
            rating.score = round((1 + total / rating.games) / 2, 4)
        elif pairings:
            winnings = arena.result(_against_all(pairings))
            rating.mbb_per_hand, rating.interval[:] = winnings.mbb_per_hand, winnings.interval
    if is_board:
        _add_elo(ratings, games, matches, anchor)
    if is_board and len(players) == 2 and matches:
        # With no third player there is nothing to fit, and the match's own figures stand.
        match = arena.result(own[1 - anchor][0])
        ratings[1 - anchor].elo, ratings[1 - anchor].interval[:] = match.elo, match.interval
    ratings.sort(key=lambda rating: (not rating.interval, -rating.elo - rating.mbb_per_hand))
    return TournamentResult(
        game=arena.game.name,
        ratings=ratings,
        matches=matches,
        anchor=players[anchor].label if is_board else "",
        games=sum(match.games for match in matches),
    )


def _match(arena: Arena[Any], a: PlayerSpec, b: PlayerSpec, pairs: Pairs) -> MatchResult:
    result, records = arena.result(pairs), pairs.details
    result.a, result.b = a.label, b.label
    forfeits = [[r.forfeits[side] for r in records if r.forfeits[side]] for side in (0, 1)]
    result.forfeits.extend(map(len, forfeits))
    if any(forfeits):
        result.first_forfeits.extend(causes[0] if causes else "" for causes in forfeits)
    if any(any(record.replies) for record in records):
        result.replies.extend(np.sum([record.replies for record in records], axis=0))
        result.illegal_replies.extend(np.sum([r.illegal_replies for r in records], axis=0))
    if timed := [(record.seconds, record.turns) for record in records if any(record.turns)]:
        seconds, turns = np.sum(timed, axis=0)
        result.seconds_a_move.extend(np.round(seconds / np.maximum(turns, 1), 4))
    return result


def _tally(player: PlayerSpec, pairings: Sequence[Pairs]) -> PlayerRating:
    records = [record for pairs in pairings for record in pairs.details]
    forfeits = [record.forfeits[0] for record in records if record.forfeits[0]]
    is_llm = isinstance(player, LlmSpec)
    return PlayerRating(
        replies=sum(record.replies[0] for record in records) if is_llm else None,
        illegal_replies=sum(record.illegal_replies[0] for record in records) if is_llm else None,
        player=player.label,
        games=sum(pairs.results.size for pairs in pairings),
        forfeits=len(forfeits),
        first_forfeit=next(iter(forfeits), ""),
        version=player.model.version if isinstance(player, ModelSpec) else None,
    )


def _add_elo(
    ratings: Sequence[PlayerRating], games: Games, matches: Sequence[MatchResult], anchor: int
) -> None:
    pairings = [
        Pairing(a, b, (pairs.distinct_share() * np.array(match.pair_scores)).tolist())
        for ((a, b), pairs), match in zip(games.items(), matches, strict=True)
    ]
    fitted = fit_ratings(pairings, anchor, profile=len(ratings) <= MOST_PROFILED)
    for place, found in fitted.items():
        ratings[place].elo, ratings[place].bound = round(found.elo, 1) + 0.0, found.bound
        ratings[place].interval.extend(round(end, 1) for end in found.interval)


def _against_all(pairings: Sequence[Pairs]) -> Pairs:
    """Every pairing plays the same deals, so the unit is a deal's mean over all opponents."""
    deals = max(int(pairs.numbers[-1]) for pairs in pairings) + 1
    totals, counts = np.zeros((deals, 2)), np.zeros(deals)
    for pairs in pairings:
        totals[pairs.numbers] += pairs.results
        counts[pairs.numbers] += 1
    played = np.flatnonzero(counts)
    # A rare pot with one opponent moves the mean over all of them by its share.
    puts = [(0, 0) if pairs.aivat else pairs.most_put for pairs in pairings]
    risk = math.hypot(*map(risk_of, puts)) / len(pairings)
    return Pairs(played, totals[played] / counts[played, None], [], most_put=(risk, risk))
