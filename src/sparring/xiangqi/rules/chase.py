"""Whether a move chases a piece, by the Asian Xiangqi Federation's rules as pyffish reads them.

This runs only when a position stands for the third time, so it is plain rather than fast.
Boards may be changed during a call, and are restored before it returns.
"""

from sparring.kernels.arrays import Array
from sparring.kernels.compiled import rare_kernel
from sparring.xiangqi.rules.board import (
    ACROSS_RIVER,
    ADVISOR,
    CANNON,
    CHARIOT,
    ELEPHANT,
    FILES,
    GENERAL,
    HORSE,
    NOWHERE,
    SOLDIER,
    SQUARES,
    STEPS,
    find_general,
)


@rare_kernel
def chases(before: Array, after: Array, move: int, victim: int) -> bool:
    """Whether the move between the two boards starts a threat to win the piece on `victim`."""
    for attacker in range(SQUARES):
        piece = after[attacker]
        if piece * after[victim] >= 0 or not _hits(after, piece, attacker, victim):
            continue
        if _newly_screens(before, after, attacker, -piece) and _takes_with_check(
            after, attacker, victim
        ):
            return True
        if not _may_be_chased(after, victim):
            continue
        if _is_new_attack(before, after, move, attacker, victim) and _wins(after, attacker, victim):
            return True
        if _guard_newly_pinned(before, after, victim) and not _screens(after, attacker, piece):
            return True
    return False


@rare_kernel
def _hits(board: Array, piece: int, source: int, target: int) -> bool:
    """Whether `piece` on `source` could capture on `target`; only occupancy is read."""
    kind = abs(piece)
    if kind == CHARIOT or kind == CANNON:
        return _between(board, source, target) == (kind == CANNON)
    origin, way = (0, 1) if piece > 0 else (SQUARES - 1, -1)
    for step in STEPS[kind, origin + way * source]:
        if step[0] == origin + way * target:
            return bool(step[1] == NOWHERE or board[origin + way * step[1]] == 0)
    return False


@rare_kernel
def _stride(first: int, second: int) -> int:
    """The step along the line that two squares share, or 0."""
    if first // FILES == second // FILES:
        return 1 if first != second else 0
    return FILES if first % FILES == second % FILES else 0


@rare_kernel
def _between(board: Array, first: int, second: int) -> int:
    """How many pieces stand between two squares, or -1 if they share no line."""
    stride = _stride(first, second)
    if stride == 0:
        return -1
    count = 0
    for square in range(min(first, second) + stride, max(first, second), stride):
        count += board[square] != 0
    return count


@rare_kernel
def _screens(board: Array, square: int, side: int) -> bool:
    """Whether lifting the piece on `square` would uncover an attack on that side's general."""
    general, lifted = find_general(board, side // abs(side)), board[square]
    if lifted == 0:
        return False
    for source in range(SQUARES):
        piece = board[source]
        if piece * side < 0 and source != square and not _hits(board, piece, source, general):
            board[square] = 0
            uncovered = _hits(board, piece, source, general)
            board[square] = lifted
            if uncovered:
                return True
    return False


@rare_kernel
def _newly_screens(before: Array, after: Array, square: int, side: int) -> bool:
    return _screens(after, square, side) and not _screens(before, square, side)


@rare_kernel
def _is_pinned(board: Array, square: int) -> bool:
    """Pinned outright, or its side's only piece on the file that both generals share."""
    side = board[square] // abs(board[square])
    file = square % FILES
    generals_share_it = find_general(board, 1) % FILES == file == find_general(board, -1) % FILES
    if generals_share_it and abs(board[square]) != GENERAL:
        on_file = 0
        for other in range(file, SQUARES, FILES):
            on_file += board[other] * side > 0
        if on_file == 2:
            return True
    return _screens(board, square, side)


@rare_kernel
def _may_be_chased(board: Array, square: int) -> bool:
    if abs(board[square]) == SOLDIER:
        return bool((square >= ACROSS_RIVER) == (board[square] > 0))
    return bool(abs(board[square]) != GENERAL)


@rare_kernel
def _is_new_attack(before: Array, after: Array, move: int, attacker: int, victim: int) -> bool:
    piece, source, target = after[attacker], move // SQUARES, move % SQUARES
    kind = abs(piece)
    if kind == GENERAL or kind == SOLDIER:
        return False
    if attacker == target:
        slides = kind == CHARIOT or kind == CANNON
        if not slides or _stride(source, target) != _stride(target, victim):
            return True
    return not _hits(before, piece, attacker, victim)


@rare_kernel
def _wins(board: Array, attacker: int, victim: int) -> bool:
    """Whether the capture would be more than an even trade."""
    kind, prey = abs(board[attacker]), abs(board[victim])
    if prey == CHARIOT and (kind == HORSE or kind == CANNON):
        return True
    if prey >= HORSE and (kind == ADVISOR or kind == ELEPHANT):
        return True
    if kind == prey and _hits(board, board[victim], victim, attacker):
        if kind == HORSE and _has_diagonal_neighbour(board, attacker):
            return False
        if not _is_pinned(board, victim):
            return False
    return not _is_guarded(board, attacker, victim)


@rare_kernel
def _has_diagonal_neighbour(board: Array, square: int) -> bool:
    for other in range(SQUARES):
        ranks, files = other // FILES - square // FILES, other % FILES - square % FILES
        if abs(ranks) == 1 and abs(files) == 1 and board[other] != 0:
            return True
    return False


@rare_kernel
def _is_guarded(board: Array, attacker: int, victim: int) -> bool:
    piece = board[attacker]
    chasing_general = find_general(board, piece // abs(piece))
    for guard in range(SQUARES):
        if board[guard] * piece >= 0 or guard == victim:
            continue
        board[attacker] = 0
        recaptures = _hits(board, board[guard], guard, victim)
        if abs(board[guard]) == GENERAL and _between(board, victim, chasing_general) == 0:
            recaptures = False
        board[attacker] = piece
        if recaptures and not _is_pinned(board, guard):
            return True
    return False


@rare_kernel
def _guard_newly_pinned(before: Array, after: Array, victim: int) -> bool:
    for guard in range(SQUARES):
        piece = after[guard]
        guards = piece * after[victim] > 0 and _hits(after, piece, guard, victim)
        if guards and _newly_screens(before, after, guard, piece):
            return True
    return False


@rare_kernel
def _takes_with_check(board: Array, attacker: int, victim: int) -> bool:
    """For a capture that uncovers check: whether the general cannot answer by recapturing."""
    piece = board[attacker]
    general = find_general(board, -piece // abs(piece))
    crown = board[general]
    if not _hits(board, crown, general, victim):
        return True
    board[attacker] = board[general] = 0
    supported = False
    for helper in range(SQUARES):
        supported |= board[helper] * piece > 0 and _hits(board, board[helper], helper, victim)
    board[attacker], board[general] = piece, crown
    return supported
