"""Board games: matches from paired openings, played to the end. Nothing is adjudicated."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from sparring.core.arrays import Actions, Ints
from sparring.core.player import MatchKind, Player
from sparring.evaluation.arena import Arena, MatchConfig
from sparring.evaluation.elo import estimate
from sparring.games.game import Game
from sparring.games.player import Turn
from sparring.games.random_play import random_moves
from sparring.games.registry import GameEntry
from sparring.v1.results_pb2 import MatchResult

OPENING_PLIES = 4
OPENING_DRAWS = 20


class BoardArena(Arena[Turn]):
    kind, default_games, max_games = MatchKind.BOARD, 100, 10_000

    def __init__(self, game: GameEntry) -> None:
        super().__init__(game)
        self._rules = game.board_game()

    def play(
        self,
        players: Sequence[Player[Turn]],
        names: Sequence[str],
        config: MatchConfig,
        rng: np.random.Generator,
    ) -> list[MatchResult]:
        """All the matches at once, so that the first player's searches share batches."""
        games = _Games(self._rules, players, config.games, rng)
        while games.finished < 1:
            for number in range(len(players)):
                games.let_move(number)
            config.on_progress(games.finished)
        if config.save_games:
            config.save_games(games.records(self.game, names))
        return [games.result(opponent) for opponent in range(1, len(players))]


def draw_openings(game: Game, count: int, rng: np.random.Generator) -> list[Actions]:
    """Random first plies that end no game and, as far as the game has that many, all differ."""
    lines: dict[bytes, Actions] = {}
    for _ in range(OPENING_DRAWS):
        env, rows = game.env(count), np.arange(count, dtype=np.int32)
        paths, now = np.zeros((count, OPENING_PLIES), np.uint16), env.observe(rows)
        for ply in range(OPENING_PLIES):
            paths[rows, ply] = actions = random_moves(now, rng)
            env.play(rows, actions)
            rows = rows[env.observe(rows).endings == 0]
            now = env.observe(rows)
        lines |= {seen.tobytes(): paths[r] for r, seen in zip(rows, now.observations, strict=True)}
        if len(lines) >= count:
            break
    found = list(lines.values()) or [np.zeros(0, np.uint16)]
    return [found[index % len(found)] for index in range(count)]


class _Games:
    """Player 0's games against players 1 and up. Games 2k and 2k + 1 swap one opening's sides."""

    def __init__(
        self, game: Game, players: Sequence[Player[Turn]], games: int, rng: np.random.Generator
    ) -> None:
        self.finished = 0.0
        self._game = game
        self._players = players
        self._going = np.arange((len(players) - 1) * games, dtype=np.int32)
        for player in players:
            player.restart(len(self._going))
        self._opponents, self._sides = 1 + self._going // games, self._going % games % 2
        self._env = game.env(len(self._going))
        self._histories: list[list[int]] = [[] for _ in self._going]
        openings = np.array(draw_openings(game, math.ceil(games / 2), rng))
        for actions in openings[self._going % games // 2].T:
            self._play(self._going, actions.copy())

    def let_move(self, number: int) -> None:
        """One move in each game where it is that player's turn."""
        going, now = self._going, self._env.observe(self._going)
        movers = np.where(now.players == self._sides[going], 0, self._opponents[going])
        due = np.flatnonzero((now.endings == 0) & (movers == number))
        self._going = going[now.endings == 0]
        self.finished = 1 - len(self._going) / len(self._sides)
        if len(due):
            turn = Turn(self._env, going[due], now.select(due))
            self._play(going[due], self._players[number].act(turn))

    def result(self, opponent: int) -> MatchResult:
        rows = np.flatnonzero(self._opponents == opponent).astype(np.int32)
        final = self._env.observe(rows)
        results = np.where(final.players == self._sides[rows], final.results, -final.results)
        figures = estimate((results + 1) / 2)
        endings = Counter(
            f"{('draw', 'win', 'loss')[result]} by {self._game.endings[ending]}"
            for result, ending in zip(results, final.endings, strict=True)
        )
        return MatchResult(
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

    def records(self, game: GameEntry, names: Sequence[str]) -> str:
        texts = []
        for row, actions in enumerate(self._histories):
            red, black = [names[0], names[self._opponents[row]]][:: 1 - 2 * self._sides[row]]
            tags = {"Event": "Sparring match", "Round": str(row + 1), "Red": red, "Black": black}
            texts.append(game.format_game(actions, tags))
        return "".join(texts)

    def _play(self, rows: Ints, actions: Actions) -> None:
        for row, action in zip(rows.tolist(), actions.tolist(), strict=True):
            self._histories[row].append(action)
        self._env.play(rows, actions)
        for player in self._players:
            player.inform(rows, actions)
