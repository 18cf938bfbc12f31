"""A Xiangqi position in words."""

from collections.abc import Sequence

import numpy as np

from sparring.games.situation import Situation, named_moves
from sparring.xiangqi.rules.board import FILES, NUM_ACTIONS, RANKS
from sparring.xiangqi.rules.game import XiangqiEnv
from sparring.xiangqi.rules.notation import LETTERS, SIDES, format_fen, format_move

RULES = """\
You are playing Xiangqi (Chinese chess). You win if the other side has no legal move. Perpetual \
check or chase loses, and other repetitions draw, as do 120 plies without a capture.
Red's pieces are capitals and Black's are small letters: K general, A advisor, B elephant, \
N horse, R chariot, C cannon, P soldier. The river lies between ranks 4 and 5.
A move is the square that a piece leaves and the square that it goes to, as in h2e2."""


def situation(env: XiangqiEnv, row: int, actions: Sequence[int]) -> Situation:
    """`actions` led here, each as its mover saw the board."""
    setup, history = env.setup(row), []
    for plies_ago, action in enumerate(reversed(actions), start=1):
        by_black = (setup.side + plies_ago) % 2
        history.append(format_move(NUM_ACTIONS - 1 - action if by_black else action))
    ranks = setup.board.reshape(RANKS, FILES).tolist()
    lines = [f"{rank} {' '.join(map(_letter, ranks[rank]))}" for rank in reversed(range(RANKS))]
    lines += ["  a b c d e f g h i", f"FEN: {format_fen(setup)}", f"You are {SIDES[setup.side]}."]
    legal = env.observe(np.array([row], np.int32)).moves.tolist()
    moves = named_moves((env.move_text(row, action), action) for action in legal)
    return Situation(RULES, "\n".join(lines), history[::-1], moves)


def _letter(piece: int) -> str:
    return LETTERS[piece].upper() if piece > 0 else LETTERS[-piece] if piece else "."
