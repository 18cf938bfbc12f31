"""From a judge's opinion of each move to each player's figures, with no need of the judge."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from sparring.games.opening import Opening
from sparring.matches.records import GameRecord, Names, Scoresheet
from sparring.ratings.intervals import skewed_interval
from sparring.v1.results_pb2 import JudgedMove, TournamentResult, ValueLoss

WORST_MOVES = 5
MOST_LOSS = 2  # a won game thrown away


class Judgement(NamedTuple):
    judge: str  # its label
    moves: Sequence[JudgedMove]  # each game's are in order


class PlayedGame(NamedTuple):
    a: str
    b: str
    record: GameRecord  # from A's side
    opening: Opening  # which neither player chose


def add_judgement(
    result: TournamentResult, judgement: Judgement, sheets: Mapping[Names, Scoresheet]
) -> list[JudgedMove]:
    """Give each rating its `value_loss`, from those of the result's games that the judge saw.
    Returns their moves. If it saw none of them, the result stays as it is."""
    by_game = defaultdict[tuple[Names, int], list[JudgedMove]](list)
    for move in judgement.moves:
        by_game[_names(move.player, move.opponent), move.game].append(move)

    games: list[PlayedGame] = []
    judged: list[list[JudgedMove]] = []
    unjudged = Counter[str]()
    for names, twins in _counted_pairs(result, sheets):
        opinions = [by_game[names, record.number] for record in twins]
        plies = _opening_plies(twins[0], opinions)
        for record, moves in zip(twins, opinions, strict=True):
            # A game that was lost and played again may have gone another way.
            if plies + len(moves) == len(record.actions):
                opening = Opening(record.fen, tuple(record.actions[:plies]))
                games.append(PlayedGame(*names, record, opening))
                judged.append(moves)
            else:
                unjudged.update(names)
    if not games:
        return []

    result.judge = judgement.judge
    for rating in result.ratings:
        rating.value_loss.CopyFrom(value_loss(rating.player, games, judged))
        rating.value_loss.unjudged_games = unjudged[rating.player]
    return [move for moves in judged for move in moves]


def value_loss(
    player: str, games: Sequence[PlayedGame], judged: Sequence[Sequence[JudgedMove]]
) -> ValueLoss:
    """The interval's unit is the opening, since the moves that follow one are not independent."""
    by_opening = defaultdict[Opening, list[JudgedMove]](list)
    for game, moves in zip(games, judged, strict=True):
        by_opening[game.opening] += [move for move in moves if move.player == player]
    own = [moves for moves in by_opening.values() if moves]
    if not own:
        return ValueLoss(player=player, moves_judged=0)
    sums = np.array([sum(move.loss for move in moves) for moves in own])
    counts = np.array([len(moves) for moves in own])
    mean = float(sums.sum() / counts.sum())
    # These have the ratio's mean and, to first order, its error.
    shares = mean + (sums - mean * counts) / counts.mean()
    low, high = skewed_interval(shares, 0, MOST_LOSS, reach=MOST_LOSS / counts.mean())
    worst = sorted((move for moves in own for move in moves if move.loss), key=lambda m: -m.loss)
    return ValueLoss(
        player=player,
        mean=round(mean, 4),
        interval=[round(low, 4), round(high, 4)],
        moves_judged=int(counts.sum()),
        worst=worst[:WORST_MOVES],
    )


def _names(one: str, other: str) -> Names:
    return min(one, other), max(one, other)


def _counted_pairs(
    result: TournamentResult, sheets: Mapping[Names, Scoresheet]
) -> Iterator[tuple[Names, tuple[GameRecord, GameRecord]]]:
    """A sheet may hold more games than the result counts, which are its first whole pairs."""
    for match in result.matches:
        names = _names(match.a, match.b)
        records = sheets[names].details
        firsts = [number for number in sorted(records) if number % 2 == 0 and number + 1 in records]
        for number in firsts[: match.games // 2]:
            yield names, (records[number], records[number + 1])


def _opening_plies(record: GameRecord, opinions: Sequence[Sequence[JudgedMove]]) -> int:
    """Of a pair of games. A judge begins where their opening ends."""
    return next((moves[0].ply for moves in opinions if moves), record.opening_plies)
