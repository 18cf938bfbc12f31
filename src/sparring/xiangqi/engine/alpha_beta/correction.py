"""Correction history: how far searches have differed from the network's value, in positions that
have the same attackers, or the same other pieces. The static score is moved by that much."""

from sparring.kernels.compiled import kernel
from sparring.xiangqi.engine.alpha_beta.stack import CORRECTION_KEYS, ROOT, Stack

MOST_ERROR, MOST_CORRECTION = 150, 100  # the second for each of the two tables
TRUSTED_DEPTH, RATE_A_PLY = 8, 1 / 64


@kernel
def correction(stack: Stack, ply: int) -> float:
    tables = stack.corrections[stack.plies[ROOT + ply]["side"]]
    attackers, others = _keys(stack, ply)
    return float(tables[0, attackers] + tables[1, others])


@kernel
def note_error(stack: Stack, ply: int, error: int) -> None:
    """`error` is the search's score less the static one."""
    tables = stack.corrections[stack.plies[ROOT + ply]["side"]]
    rate = RATE_A_PLY * min(stack.frames[ply]["depth"], TRUSTED_DEPTH)
    step = rate * min(max(error, -MOST_ERROR), MOST_ERROR)
    for table, key in enumerate(_keys(stack, ply)):
        tables[table, key] += step - tables[table, key] * abs(step) / MOST_CORRECTION


@kernel
def _keys(stack: Stack, ply: int) -> tuple[int, int]:
    attackers, whole = stack.frames[ply]["attackers"], stack.plies[ROOT + ply]["key"]
    return int(attackers % CORRECTION_KEYS), int((attackers ^ whole) % CORRECTION_KEYS)
