"""The captures that are searched at the horizon."""

import numpy as np

from sparring.kernels.bitsets import holds, lowest, read, without_lowest
from sparring.kernels.compiled import kernel
from sparring.xiangqi.engine.alpha_beta.context import Context
from sparring.xiangqi.engine.alpha_beta.evaluation import attacks_at
from sparring.xiangqi.rules.attacks import ALL, ENEMY, OWN, AttackMap
from sparring.xiangqi.rules.board import GENERAL, SQUARES, WORTH
from sparring.xiangqi.rules.moves import is_safe

POINTS = WORTH.astype(np.int8)  # a horse is a fair price for a cannon


@kernel
def list_sound_captures(context: Context, ply: int) -> int:
    """By each victim's cheapest attackers. Their keys put the dearest victim first."""
    stack, frame, board = context.stack, context.stack.frames[ply], context.stack.boards[ply]
    seen, count = attacks_at(stack, ply), 0
    victims = read(seen["pieces"][ENEMY, ALL]) & read(seen["once"][OWN])
    while victims:
        target, victims = lowest(victims), without_lowest(victims)
        kind, worth = seen["cheapest"][OWN, target], POINTS[abs(board[target])]
        if not _is_sound(seen, kind, worth, target):
            continue
        attackers = read(seen["pieces"][OWN, kind])
        while attackers:
            source, attackers = lowest(attackers), without_lowest(attackers)
            move = source * SQUARES + target
            if holds(seen["reach"][source], target) and is_safe(board, frame["general"], move):
                stack.moves[ply, count], stack.keys[ply, count] = move, 10 * worth - POINTS[kind]
                count += 1
    return count


@kernel
def _is_sound(seen: AttackMap, kind: int, worth: int, target: int) -> bool:
    """A static exchange, as far as the attack map knows it: it loses nothing."""
    defender = seen["cheapest"][ENEMY, target]
    if defender == 0 or POINTS[kind] <= worth:
        return True
    if not holds(seen["twice"][OWN], target) or holds(seen["twice"][ENEMY], target):
        return False
    return bool(defender == GENERAL or POINTS[kind] <= worth + POINTS[defender])
