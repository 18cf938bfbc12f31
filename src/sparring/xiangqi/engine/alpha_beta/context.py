"""All that one thread's search reads and writes."""

from typing import NamedTuple

from sparring.kernels.arrays import Array
from sparring.kernels.compiled import kernel
from sparring.xiangqi.engine.alpha_beta.margins import Margins
from sparring.xiangqi.engine.alpha_beta.network import Network, sum_pieces
from sparring.xiangqi.engine.alpha_beta.stack import Stack, set_history


class Context(NamedTuple):
    stack: Stack
    network: Network
    table: Array
    margins: Margins


@kernel
def set_root(context: Context, board: Array, plies: Array) -> None:
    """From the board as Red sees it, and the game's plies up to it."""
    stack = context.stack
    set_history(stack, board, plies)
    sum_pieces(context.network, stack.boards[0], stack.sums[0])
    stack.frames[0]["summed"][0] = stack.frames[0]["summed"][1] = True
    stack.state[0]["nodes"] = 0
