"""Correction history: how far searches have differed from the network's value, in positions that
share some of their pieces with this one. The static score is moved by that much."""

from sparring.kernels.compiled import kernel
from sparring.xiangqi.engine.alpha_beta.stack import CORRECTION_KEYS, ROOT, Stack

MOST_ERROR, MOST_CORRECTION = 200, 100  # the second for each table
TRUSTED_DEPTH, RATE_A_PLY = 8, 0.028


@kernel
def correction(stack: Stack, ply: int) -> float:
    tables, total = stack.corrections[stack.plies[ROOT + ply]["side"]], 0.0
    for table, key in enumerate(_keys(stack, ply)):
        total += tables[table, key % CORRECTION_KEYS]
    return total


@kernel
def note_error(stack: Stack, ply: int, error: int) -> None:
    """`error` is the search's score less the static one."""
    tables = stack.corrections[stack.plies[ROOT + ply]["side"]]
    rate = RATE_A_PLY * min(stack.frames[ply]["depth"], TRUSTED_DEPTH)
    step = rate * min(max(error, -MOST_ERROR), MOST_ERROR)
    for table, key in enumerate(_keys(stack, ply)):
        so_far = tables[table, key % CORRECTION_KEYS]
        tables[table, key % CORRECTION_KEYS] += step - so_far * abs(step) / MOST_CORRECTION


@kernel
def _keys(stack: Stack, ply: int) -> tuple[int, int, int, int]:
    """Of each side's horses, cannons and chariots, of both sides', and of all other pieces."""
    own, theirs = stack.frames[ply]["majors"], stack.frames[ply]["their_majors"]
    return own, theirs, own ^ theirs, own ^ theirs ^ stack.plies[ROOT + ply]["key"]
