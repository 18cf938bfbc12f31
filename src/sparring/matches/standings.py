"""From pairs of games to a cross table and ratings."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sparring.matches.arena import Arena
from sparring.matches.records import CrossTable, Pairs, pairs_of
from sparring.players.specs import LlmSpec, ModelSpec, PlayerSpec
from sparring.v1.results_pb2 import MatchResult, PlayerRating, TournamentResult


def standings(
    arena: Arena[Any], players: Sequence[PlayerSpec], games: CrossTable, anchor: int
) -> TournamentResult:
    matches = [_match(arena, players[a], players[b], pairs) for (a, b), pairs in games.items()]
    ratings = [_tally(player, pairs_of(place, games)) for place, player in enumerate(players)]
    arena.rate(ratings, games, anchor)
    ratings.sort(key=lambda rating: (not rating.interval, -rating.elo - rating.mbb_per_hand))
    return TournamentResult(
        game=arena.game.name,
        ratings=ratings,
        matches=matches,
        anchor=players[anchor].label if arena.has_elo else "",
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
