"""The three arrays of a ChineseChessZero data set: opened, checked, and read in our terms."""

import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from sparring.errors import InputError
from sparring.kernels.arrays import Array
from sparring.xiangqi.rules import board as geometry
from sparring.xiangqi.rules.board import FILES, RANKS, SQUARES
from sparring.xiangqi.rules.notation import parse_move

NAMES = ("states", "mcts", "winners")
BLOCK, SUM_TOLERANCE, MAX_NPZ_GB = 2048, 0.01, 4
RED_SLOT, BLACK_SLOT = 0, 8
PLANES = np.array(
    [
        *(geometry.SOLDIER, geometry.CHARIOT, geometry.HORSE, geometry.ELEPHANT),
        *(geometry.ADVISOR, geometry.GENERAL, geometry.CANNON),
    ],
    np.int8,
)
JUMPS = ((-2, -1), (-1, -2), (-2, 1), (1, -2), (2, -1), (-1, 2), (2, 1), (1, 2))
DIAGONALS = """d0e1 f0e1 d2e1 f2e1 d9e8 f9e8 d7e8 f7e8 a2c0 a2c4 c0e2 c4e2 e2g0 e2g4 g0i2 g4i2
a7c5 a7c9 c5e7 c9e7 e7g5 e7g9 g5i7 g9i7"""


def _move_table() -> Array:
    moves = []
    for source in range(SQUARES):
        rank, file = divmod(source, FILES)
        points = [*((r, file) for r in range(RANKS)), *((rank, f) for f in range(FILES))]
        points += [(rank + ranks, file + files) for ranks, files in JUMPS]
        targets = (r * FILES + f for r, f in points if 0 <= r < RANKS and 0 <= f < FILES)
        moves += [source * SQUARES + target for target in targets if target != source]
    for text in DIAGONALS.split():
        moves += [parse_move(text), parse_move(text[2:] + text[:2])]
    return np.array(moves)


MOVE_TABLE = _move_table()
"""Each column of `mcts` as a move from Red's side."""

SHAPES = {"states": (17, len(PLANES), RANKS, FILES), "mcts": (len(MOVE_TABLE),), "winners": ()}


def is_data_set(path: Path) -> bool:
    return path.suffix.lower() == ".npz" or path.name in (f"{name}.npy" for name in NAMES)


class DataSet:
    """Errors do not name the set."""

    def __init__(self, path: Path) -> None:
        arrays = _opened(path)
        for name, array in arrays.items():
            if array.shape[1:] != SHAPES[name] or not array.ndim or array.dtype.kind not in "fiub":
                wanted = ", ".join(map(str, ("N", *SHAPES[name])))
                raise InputError(f"{name} is {array.dtype} {array.shape}, not numbers ({wanted})")
        if len({len(array) for array in arrays.values()}) > 1:
            short = min(arrays, key=lambda name: len(arrays[name]))
            lengths = ", ".join(f"{name} {len(array):,}" for name, array in arrays.items())
            raise InputError(
                f"row {len(arrays[short])} is not in {short}; the lengths are {lengths}"
            )
        self._states, self._mcts, self.winners = (arrays[name] for name in NAMES)
        if not len(self):
            raise InputError("it has no rows")
        self.boards = np.concatenate([self._checked(start) for start in range(0, len(self), BLOCK)])

    def __len__(self) -> int:
        return len(self.winners)

    def probs(self, row: int) -> tuple[Array, Array]:
        """The moves that have any, from Red's side, and theirs."""
        probs = np.asarray(self._mcts[row], np.float64)
        return MOVE_TABLE[columns := np.flatnonzero(probs)], probs[columns]

    def _checked(self, start: int) -> Array:
        """One block's boards."""

        def require(sound: Array, flaw: Callable[[int], str] | str) -> None:
            if len(bad := np.flatnonzero(~sound.reshape(len(sound), -1).all(axis=1))):
                cause = flaw if isinstance(flaw, str) else flaw(bad[0])
                raise InputError(f"row {start + bad[0]}: {cause}")

        rows = slice(start, start + BLOCK)
        mcts, winners = np.asarray(self._mcts[rows], np.float64), np.asarray(self.winners[rows])
        require(np.isfinite(mcts), "mcts has NaN or infinity")
        require(mcts >= 0, "mcts has a negative share")
        sums = mcts.sum(axis=1)
        require(abs(sums - 1) <= SUM_TOLERANCE, lambda row: f"mcts sums to {sums[row]:.4g}, not 1")
        require(abs(winners) <= 1, lambda row: f"winners is {winners[row]}, not from -1 to 1")
        require(np.isfinite(self._states[rows]), "states has NaN or infinity")
        planes = np.asarray(self._states[rows][:, [RED_SLOT, BLACK_SLOT]], np.float32)
        require((planes == 0) | (planes == 1), "states has a number that is not 0 or 1")
        require(planes.sum(axis=(1, 2)) <= 1, "states has two pieces on one point")
        red, black = np.einsum("nskrf,k->snrf", planes.astype(np.int8), PLANES)
        return np.asarray((red - black).reshape(-1, SQUARES))


def _opened(path: Path) -> dict[str, Array]:
    """Memory-mapped, unless they are in one .npz."""
    try:
        if path.suffix.lower() == ".npz":
            with zipfile.ZipFile(path) as archive:
                if sum(entry.file_size for entry in archive.infolist()) > MAX_NPZ_GB * 2**30:
                    raise InputError(f"it unpacks to over {MAX_NPZ_GB} GB; unzip it into a folder")
            with np.load(path) as packed:
                return {name: packed[name] for name in NAMES}
        folder = path if path.is_dir() else path.parent
        return {name: np.lib.format.open_memmap(folder / f"{name}.npy", "r") for name in NAMES}
    except (KeyError, FileNotFoundError):
        raise InputError("it needs states.npy, mcts.npy and winners.npy") from None
    except Exception as error:  # NumPy's reader raises many kinds for a damaged file
        if isinstance(error, InputError):
            raise
        raise InputError(f"an array cannot be read: {error}") from None
