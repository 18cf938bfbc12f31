"""Plays a match to the end by the game's own rules. Nothing is adjudicated."""

import contextlib
import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from sparring.arrays import Actions, Ints
from sparring.games.catalog import load_game
from sparring.games.game import Game
from sparring.games.player import Player, Turn
from sparring.games.random_play import random_moves
from sparring.v1.results_pb2 import MatchResult
from sparring_evaluator.arena.elo import estimate
from sparring_evaluator.arena.roster import Entrant, Seat, check_game, seated

MAX_GAMES = 10_000
OPENING_PLIES = 4
OPENING_DRAWS = 20


@dataclass(frozen=True)
class Conditions:
    game: str
    games: int
    simulations: int
    seed: int
    device: str = "auto"


def play_matches(
    player: Entrant,
    opponents: Sequence[Entrant],
    conditions: Conditions,
    heed: Callable[[float], None] = lambda _: None,
) -> list[MatchResult]:
    """A match against each opponent, all at once so that the player's searches share batches.

    `heed` is called often with the share of games finished; it may sleep, or raise to cancel.
    """
    entrants = [player, *opponents]
    for entrant in entrants:
        check_game(entrant, conditions.game)
    game, rng = load_game(conditions.game), np.random.default_rng(conditions.seed)
    hall = _Hall(game, len(opponents), conditions.games, rng)
    seat = Seat(game, conditions.simulations, conditions.device, rng, lambda: heed(hall.finished))
    with contextlib.ExitStack() as stack:
        players = [stack.enter_context(seated(entrant, seat)) for entrant in entrants]
        while hall.finished < 1:
            for number, mover in enumerate(players):
                hall.let_move(mover, number)
            seat.heed()
    return [hall.result(n, player.label, other.label) for n, other in enumerate(opponents, 1)]


def draw_openings(game: Game, count: int, rng: np.random.Generator) -> list[Actions]:
    """Random first plies that end no game and, as far as the game has that many, all differ."""
    lines: dict[bytes, Actions] = {}
    for _ in range(OPENING_DRAWS):
        tables, rows = game.tables(count), np.arange(count, dtype=np.int32)
        paths, now = np.zeros((count, OPENING_PLIES), np.uint16), tables.look(rows)
        for ply in range(OPENING_PLIES):
            paths[rows, ply] = actions = random_moves(now, rng)
            tables.play(rows, actions)
            rows = rows[tables.look(rows).endings == 0]
            now = tables.look(rows)
        lines |= {seen.tobytes(): paths[r] for r, seen in zip(rows, now.observations, strict=True)}
        if len(lines) >= count:
            break
    found = list(lines.values()) or [np.zeros(0, np.uint16)]
    return [found[index % len(found)] for index in range(count)]


class _Hall:
    """Player 0's games against players 1 and up. Games 2k and 2k + 1 swap one opening's sides."""

    def __init__(self, game: Game, opponents: int, games: int, rng: np.random.Generator) -> None:
        self.finished = 0.0
        self._game = game
        self._going = np.arange(opponents * games, dtype=np.int32)
        self._opponents, self._sides = 1 + self._going // games, self._going % games % 2
        self._tables = game.tables(len(self._going))
        self._histories: list[list[int]] = [[] for _ in self._going]
        openings = np.array(draw_openings(game, math.ceil(games / 2), rng))
        for actions in openings[self._going % games // 2].T:
            self._play(self._going, actions.copy())

    def let_move(self, player: Player, number: int) -> None:
        """One move in each game where it is that player's turn."""
        going, now = self._going, self._tables.look(self._going)
        movers = np.where(now.players == self._sides[going], 0, self._opponents[going])
        due = np.flatnonzero((now.endings == 0) & (movers == number))
        self._going = going[now.endings == 0]
        self.finished = 1 - len(self._going) / len(self._sides)
        if len(due):
            self._play(going[due], player.choose(Turn(self._tables, going[due], now.select(due))))

    def result(self, opponent: int, a: str, b: str) -> MatchResult:
        rows = np.flatnonzero(self._opponents == opponent).astype(np.int32)
        final = self._tables.look(rows)
        results = np.where(final.players == self._sides[rows], final.results, -final.results)
        figures = estimate((results + 1) / 2)
        endings = Counter(
            f"{('draw', 'win', 'loss')[result]} by {self._game.endings[ending]}"
            for result, ending in zip(results, final.endings, strict=True)
        )
        return MatchResult(
            a=a,
            b=b,
            games=len(results),
            wins=int((results == 1).sum()),
            draws=int((results == 0).sum()),
            losses=int((results == -1).sum()),
            score=round(figures.score, 4),
            score_interval=[round(bound, 4) for bound in figures.score_interval],
            elo=round(figures.elo, 1),
            interval=[round(bound, 1) for bound in figures.elo_interval],
            distinct_games=len({tuple(self._histories[row]) for row in rows}),
            endings=endings,
        )

    def _play(self, rows: Ints, actions: Actions) -> None:
        for row, action in zip(rows.tolist(), actions.tolist(), strict=True):
            self._histories[row].append(action)
        self._tables.play(rows, actions)
