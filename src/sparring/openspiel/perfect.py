"""Any alternating, deterministic, zero-sum OpenSpiel game of perfect information."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyspiel
from numpy.typing import NDArray

from sparring.errors import InputError, quoted
from sparring.games.game import FEATURES_A_MOVE, MAX_HISTORY, Features, Positions
from sparring.kernels.arrays import Actions, Array, Floats, Ints, offsets
from sparring.openspiel.loading import load_spiel, shared_flaw

MAX_IDS = 2**16  # actions and features travel as uint16
SAMPLED_PLIES = 100
MOST_COUNTS = 0.5  # of the entries that change. A few may be, such as chess's move counter


class OpenSpielGame:
    endings: tuple[str, ...] = ("", "the_rules")

    def __init__(self, name: str) -> None:
        self.name = name
        self._game = load_spiel(name)
        if flaw := _flaw(self._game):
            raise InputError(f"AlphaZero cannot play {quoted(name)}: {flaw}")
        self.encoding = OpenSpielEncoding(self._game)
        self.max_moves = self.encoding.num_actions

    def env(self, count: int) -> "OpenSpielEnv":
        return OpenSpielEnv(self._game, self.encoding, count)

    def gains(self, positions: Positions) -> Floats:
        return np.zeros(len(positions.moves), np.float32)

    def winning_moves(self, positions: Positions) -> NDArray[np.bool_]:
        return np.zeros(len(positions.moves), np.bool_)


class OpenSpielEncoding:
    """An observation is the game's own tensor, followed by the player to move.

    The sparse network sees which entries are not zero, so it suits games with 0/1 tensors.
    """

    observation_dtype: type[np.generic] = np.float16
    squares = None

    def __init__(self, game: Any) -> None:
        self._game = game
        shape = game.observation_tensor_shape()
        height, width = shape[-2:] if len(shape) > 1 else (1, 1)
        self._size: int = math.prod(shape)
        self.observation_size = self._size + 1
        self.num_actions: int = game.num_distinct_actions()
        self.plane_shape = (self._size // (height * width) + 1, height, width)
        self.policy_slots = np.arange(self.num_actions, dtype=np.int32)
        self.feature_groups = np.zeros(2 * self._size, np.int32)
        self.most_features = self._size
        self.num_move_features = self.num_actions

    def accepts(self, observations: Array) -> bool:
        return bool(np.isfinite(observations).all() and np.isin(observations[:, -1], (0, 1)).all())

    def features(self, observations: Array, counts: Ints, moves: Actions) -> Features:
        rows, entries = np.nonzero(observations[:, :-1] != 0)
        # Most tensors are not from the mover's side, so each player gets its own embeddings.
        active = entries + self._size * observations[:, -1].astype(np.int64)[rows]
        bounds = offsets(np.bincount(rows, minlength=len(observations)))
        described = np.repeat(moves, FEATURES_A_MOVE).reshape(-1, FEATURES_A_MOVE)
        return Features(bounds, active.astype(np.uint16), described)

    def has_counts(self) -> bool:
        """Judged from one game of random moves."""
        rng, state = np.random.default_rng(0), self._game.new_initial_state()
        seen: list[list[float]] = []
        while not state.is_terminal() and len(seen) < SAMPLED_PLIES:
            seen.append(state.observation_tensor())
            state.apply_action(rng.choice(state.legal_actions()))
        values = np.sort(seen, axis=0)
        changes = np.diff(values, axis=0) != 0
        counts = (changes & (values[1:] != 0) & (values[:-1] != 0)).any(axis=0)
        return bool(counts.sum() > MOST_COUNTS * changes.any(axis=0).sum())

    def with_extra_features(self, *, endings: bool = False) -> "OpenSpielEncoding":
        return self

    def planes(self, observations: Array) -> Array:
        _, height, width = self.plane_shape
        player = np.repeat(observations[:, -1:], height * width, axis=1)
        return np.hstack([observations[:, :-1], player]).reshape(-1, *self.plane_shape)

    def mirrored(self, observations: Array, moves: Actions) -> tuple[Array, Actions]:
        return observations, moves

    def material(self, observations: Array) -> Floats:
        return np.zeros(len(observations), np.float32)


class OpenSpielEnv:
    def __init__(self, game: Any, encoding: OpenSpielEncoding, count: int) -> None:
        self._game = game
        self._observation_size = encoding.observation_size
        self._states = [game.new_initial_state() for _ in range(count)]

    def reset(self, rows: Ints) -> None:
        for row in rows:
            self._states[row] = self._game.new_initial_state()

    def set_up(self, row: int, fen: str, moves: Sequence[str]) -> None:
        if fen:
            raise InputError("an OpenSpiel game takes no FEN; give the moves from its start")
        if len(moves) > MAX_HISTORY:
            raise InputError(f"{len(moves)} moves are over the limit of {MAX_HISTORY}")
        state = self._game.new_initial_state()
        for ply, text in enumerate(moves, start=1):
            legal = {state.action_to_string(action): action for action in state.legal_actions()}
            by_id = {str(action): action for action in legal.values()}
            if (action := (by_id | legal).get(text)) is None:
                choices = ", ".join(list(legal)[:20]) or "none, as the game is over"
                raise InputError(f"ply {ply}: {quoted(text)} is not legal; legal moves: {choices}")
            state.apply_action(action)
        self._states[row] = state

    def play(self, rows: Ints, actions: Actions) -> None:
        for row, action in zip(rows.tolist(), actions.tolist(), strict=True):
            self._states[row].apply_action(action)

    def observe(self, rows: Ints) -> Positions:
        return self._describe([self._states[row] for row in rows])

    def observe_after(self, rows: Ints, paths: Actions, depths: Ints) -> Positions:
        states = [self._states[row].clone() for row in rows.tolist()]
        for state, path, depth in zip(states, paths, depths.tolist(), strict=True):
            for action in path[:depth].tolist():
                state.apply_action(action)
        return self._describe(states)

    def state(self, row: int) -> Any:
        """OpenSpiel's own, which the caller must not change."""
        return self._states[row]

    def move_text(self, row: int, action: int) -> str:
        return str(self._states[row].action_to_string(action))

    def _describe(self, states: list[Any]) -> Positions:
        observations = np.zeros((len(states), self._observation_size), np.float32)
        counts = np.zeros(len(states), np.int32)
        players, endings, results = np.zeros((3, len(states)), np.int8)
        moves: list[int] = []
        for row, state in enumerate(states):
            if state.is_terminal():  # nobody moves, so it is reported from player 0's side
                endings[row] = 1
                results[row] = np.sign(state.player_return(0))
                continue
            legal = state.legal_actions()
            moves += legal
            counts[row] = len(legal)
            players[row] = state.current_player()
            observations[row, :-1] = state.observation_tensor()
        observations[:, -1] = players
        actions = np.array(moves, np.uint16)
        return Positions(
            observations.astype(np.float16), counts, actions, players, endings, results
        )


def _flaw(game: Any) -> str | None:
    kind, kinds = game.get_type(), pyspiel.GameType
    if flaw := shared_flaw(game):
        return flaw
    if kind.information != kinds.Information.PERFECT_INFORMATION:
        return "its players have hidden information; for Deep CFR, start from the leduc preset"
    if kind.chance_mode != kinds.ChanceMode.DETERMINISTIC:
        return "it has chance events"
    if not kind.provides_observation_tensor:
        return "it has no observation tensor"
    if max(game.num_distinct_actions(), 2 * game.observation_tensor_size()) > MAX_IDS:
        return f"it has more than {MAX_IDS} actions or {MAX_IDS // 2} observation entries"
    return None
