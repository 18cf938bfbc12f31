"""Domineering, as an OpenSpiel game in Python.

The first player lays dominoes upright and the second lays them flat. Whoever cannot, loses.
An action is the domino's top or left cell.
"""

import numpy as np
import pyspiel

SIDE = 5
CELLS = SIDE * SIDE
SECOND_CELL = (SIDE, 1)  # from the first, for each player
LAST_COLUMN = sum(1 << cell for cell in range(SIDE - 1, CELLS, SIDE))

KIND = pyspiel.GameType(
    short_name="domineering",
    long_name="Domineering",
    dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
    chance_mode=pyspiel.GameType.ChanceMode.DETERMINISTIC,
    information=pyspiel.GameType.Information.PERFECT_INFORMATION,
    utility=pyspiel.GameType.Utility.ZERO_SUM,
    reward_model=pyspiel.GameType.RewardModel.TERMINAL,
    max_num_players=2,
    min_num_players=2,
    provides_information_state_string=False,
    provides_information_state_tensor=False,
    provides_observation_string=True,
    provides_observation_tensor=True,
    parameter_specification={},
)
SIZES = pyspiel.GameInfo(
    num_distinct_actions=CELLS,
    max_chance_outcomes=0,
    num_players=2,
    min_utility=-1.0,
    max_utility=1.0,
    utility_sum=0.0,
    max_game_length=CELLS // 2,
)


class Domineering(pyspiel.Game):
    def __init__(self, parameters: dict[str, object] | None = None) -> None:
        super().__init__(KIND, SIZES, parameters or {})

    def new_initial_state(self) -> "Board":
        return Board(self)

    def make_py_observer(self, kind: object = None, parameters: object = None) -> "Observer":
        return Observer()


class Board(pyspiel.State):
    """Its fields are numbers, which are quick to copy: search clones a board for every
    simulation."""

    def __init__(self, game: Domineering) -> None:
        super().__init__(game)
        self.covered = 0  # a bit for each cell
        self.mover = 0

    def current_player(self) -> int:
        return int(pyspiel.PlayerId.TERMINAL) if self.is_terminal() else self.mover

    def is_terminal(self) -> bool:
        return not self._places(self.mover)

    def returns(self) -> list[float]:
        if not self.is_terminal():
            return [0.0, 0.0]
        return [1.0, -1.0] if self.mover else [-1.0, 1.0]

    def _legal_actions(self, player: int) -> list[int]:
        places = self._places(player)
        return [cell for cell in range(CELLS) if places >> cell & 1]

    def _apply_action(self, action: int) -> None:
        self.covered |= 1 << action | 1 << action + SECOND_CELL[self.mover]
        self.mover = 1 - self.mover

    def _action_to_string(self, player: int, action: int) -> str:
        row, column = divmod(action, SIDE)
        return f"{chr(ord('a') + column)}{row + 1}"

    def __str__(self) -> str:
        cells = "".join(".#"[self.covered >> cell & 1] for cell in range(CELLS))
        return "\n".join(cells[start : start + SIDE] for start in range(0, CELLS, SIDE))

    def _places(self, player: int) -> int:
        """A bit for each cell at which that player can lay a domino."""
        free = ~self.covered & (1 << CELLS) - 1
        return free & free >> SECOND_CELL[player] & ~(LAST_COLUMN if player else 0)


class Observer:
    """What the network sees: one plane of 0 and 1. Sparring adds whose turn it is."""

    def __init__(self) -> None:
        self.tensor = np.zeros(CELLS, np.float32)
        self.dict = {"covered": self.tensor.reshape(1, SIDE, SIDE)}

    def set_from(self, board: Board, player: int) -> None:
        self.tensor[:] = board.covered >> np.arange(CELLS) & 1

    def string_from(self, board: Board, player: int) -> str:
        return str(board)


pyspiel.register_game(KIND, Domineering)
