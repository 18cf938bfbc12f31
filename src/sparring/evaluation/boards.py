"""Board games: matches from paired openings, played to the end. Nothing is adjudicated."""

import functools
import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from sparring.core.arrays import Actions, Ints
from sparring.errors import InputError
from sparring.evaluation.arena import Contest, ExploitConfig, Figures, PolicyTable
from sparring.evaluation.elo import estimate
from sparring.games.game import Game
from sparring.games.player import Player, Turn
from sparring.games.random_play import random_moves
from sparring.games.registry import pgn_of
from sparring.players.board_baselines import BASELINES

OPENING_PLIES = 4
OPENING_DRAWS = 20


class BoardArena:
    default_games, max_games = 100, 10_000

    def __init__(self, game: Game) -> None:
        self._game = game

    @property
    def baselines(self) -> Mapping[str, Callable[[np.random.Generator], object]]:
        return {name: functools.partial(kind, self._game) for name, kind in BASELINES.items()}

    def play(self, players: Sequence[Player], contest: Contest) -> list[Figures]:
        """All the matches at once, so that the first player's searches share batches."""
        if contest.keep_phh:
            raise InputError(f"PHH files are for holdem, not {self._game.name}")
        hall = _Hall(self._game, len(players) - 1, contest.games, contest.rng)
        while hall.finished < 1:
            for number, mover in enumerate(players):
                hall.let_move(mover, number)
            contest.on_progress(hall.finished)
        if contest.keep_pgn and (text := hall.records(contest.names)):
            contest.keep_pgn(text)
        return [hall.result(opponent) for opponent in range(1, len(players))]

    def checked(self, probe: ExploitConfig) -> ExploitConfig:
        raise self._searches("exploit")

    def exploit(
        self, player: Player, probe: ExploitConfig, on_progress: Callable[[float], None]
    ) -> Figures:
        raise self._searches("exploit")

    def policy_table(self, player: Player) -> PolicyTable:
        raise self._searches("export")

    def _searches(self, verb: str) -> InputError:
        return InputError(
            f"an agent for {self._game.name} searches, so it has no fixed policy to {verb}; "
            "measure it with `sparring match`"
        )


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


class _Hall:
    """Player 0's games against players 1 and up. Games 2k and 2k + 1 swap one opening's sides."""

    def __init__(self, game: Game, opponents: int, games: int, rng: np.random.Generator) -> None:
        self.finished = 0.0
        self._game = game
        self._going = np.arange(opponents * games, dtype=np.int32)
        self._opponents, self._sides = 1 + self._going // games, self._going % games % 2
        self._env = game.env(len(self._going))
        self._histories: list[list[int]] = [[] for _ in self._going]
        openings = np.array(draw_openings(game, math.ceil(games / 2), rng))
        for actions in openings[self._going % games // 2].T:
            self._play(self._going, actions.copy())

    def let_move(self, player: Player, number: int) -> None:
        """One move in each game where it is that player's turn."""
        going, now = self._going, self._env.observe(self._going)
        movers = np.where(now.players == self._sides[going], 0, self._opponents[going])
        due = np.flatnonzero((now.endings == 0) & (movers == number))
        self._going = going[now.endings == 0]
        self.finished = 1 - len(self._going) / len(self._sides)
        if len(due):
            self._play(going[due], player.choose(Turn(self._env, going[due], now.select(due))))

    def result(self, opponent: int) -> Figures:
        rows = np.flatnonzero(self._opponents == opponent).astype(np.int32)
        final = self._env.observe(rows)
        results = np.where(final.players == self._sides[rows], final.results, -final.results)
        figures = estimate((results + 1) / 2)
        endings = Counter(
            f"{('draw', 'win', 'loss')[result]} by {self._game.endings[ending]}"
            for result, ending in zip(results, final.endings, strict=True)
        )
        return {
            "games": len(results),
            "wins": int((results == 1).sum()),
            "draws": int((results == 0).sum()),
            "losses": int((results == -1).sum()),
            "score": round(figures.score, 4),
            "score_interval": [round(bound, 4) for bound in figures.score_interval],
            "elo": round(figures.elo, 1),
            "interval": [round(bound, 1) for bound in figures.elo_interval],
            "distinct_games": len({tuple(self._histories[row]) for row in rows}),
            "endings": endings,
        }

    def records(self, names: Sequence[str]) -> str:
        texts = []
        for row, actions in enumerate(self._histories):
            red, black = [names[0], names[self._opponents[row]]][:: 1 - 2 * self._sides[row]]
            tags = {"Event": "Sparring match", "Round": str(row + 1), "Red": red, "Black": black}
            texts.append(pgn_of(self._game, actions, tags))
        return "".join(texts)

    def _play(self, rows: Ints, actions: Actions) -> None:
        for row, action in zip(rows.tolist(), actions.tolist(), strict=True):
            self._histories[row].append(action)
        self._env.play(rows, actions)
