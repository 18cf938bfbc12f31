"""Plays a match to the end by the game's own rules. Nothing is adjudicated."""

import math
from collections import Counter
from collections.abc import Callable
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


def play_match(
    a: Entrant, b: Entrant, conditions: Conditions, heed: Callable[[float], None] = lambda _: None
) -> MatchResult:
    """`heed` is called often with the share of games finished; it may sleep, or raise to cancel."""
    check_game(a, conditions.game)
    check_game(b, conditions.game)
    game, rng = load_game(conditions.game), np.random.default_rng(conditions.seed)
    hall = _Hall(game, conditions.games, rng)
    seat = Seat(game, conditions.simulations, conditions.device, rng, lambda: heed(hall.finished))
    with seated(a, seat) as first, seated(b, seat) as second:
        while hall.finished < 1:
            hall.let_move(first, side=0)
            hall.let_move(second, side=1)
            seat.heed()
    return hall.result(a.label, b.label)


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
    """Every game of a match at once. Games 2k and 2k + 1 swap the sides of one opening."""

    def __init__(self, game: Game, games: int, rng: np.random.Generator) -> None:
        self.finished = 0.0
        self._game = game
        self._tables = game.tables(games)
        self._rows = np.arange(games, dtype=np.int32)
        self._histories: list[list[int]] = [[] for _ in self._rows]
        openings = np.repeat(draw_openings(game, math.ceil(games / 2), rng), 2, axis=0)[:games]
        for actions in openings.T:
            self._play(self._rows, actions.copy())
        self._going = self._rows

    def let_move(self, player: Player, side: int) -> None:
        """One move in each game where it is the turn of `a` (side 0) or `b` (side 1)."""
        now = self._tables.look(self._going)
        due = np.flatnonzero((now.endings == 0) & (now.players == (self._going + side) % 2))
        rows, self._going = self._going[due], self._going[now.endings == 0]
        self.finished = 1 - len(self._going) / len(self._rows)
        if len(rows):
            self._play(rows, player.choose(Turn(self._tables, rows, now.select(due))))

    def result(self, a: str, b: str) -> MatchResult:
        final = self._tables.look(self._rows)
        results = np.where(final.players == self._rows % 2, final.results, -final.results)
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
            distinct_games=len(set(map(tuple, self._histories))),
            endings=endings,
        )

    def _play(self, rows: Ints, actions: Actions) -> None:
        for row, action in zip(rows.tolist(), actions.tolist(), strict=True):
            self._histories[row].append(action)
        self._tables.play(rows, actions)
