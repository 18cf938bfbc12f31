"""The sparse network's features of an ending: which attackers face which defenders.

Whether an ending is won turns on the exact pieces, which a sum over them learns very slowly.
Stored weights depend on every number here.
"""

import itertools

import numpy as np

from sparring.kernels.arrays import Array
from sparring.kernels.bitsets import count, read
from sparring.kernels.compiled import kernel
from sparring.xiangqi.rules.attacks import AttackMap
from sparring.xiangqi.rules.board import ADVISOR, CANNON, CHARIOT, ELEPHANT, HORSE, SOLDIER

TOO_MANY = -1
# Each force of up to three attackers, smallest first: its soldiers, horses, cannons and chariots.
_FORCES = sorted((f for f in itertools.product(range(4), *[range(3)] * 3) if sum(f) <= 3), key=sum)
FORCES, SMALL_FORCES = len(_FORCES), sum(sum(force) <= 2 for force in _FORCES)
FORCE_NUMBERS = np.full((5,) * 4, TOO_MANY, np.int8)
FORCE_NUMBERS[tuple(np.transpose(_FORCES))] = range(FORCES)

# Where each family begins.
SIEGES = 0  # [side, its force, the other's advisors, the other's elephants]
SCREENS = SIEGES + 2 * FORCES * 3 * 3  # [side, its force, whether it has advisors, and elephants]
DUELS = SCREENS + 2 * FORCES * 2 * 2  # [the mover's small force, the other's]
END = DUELS + SMALL_FORCES**2
# A group is one side's one force in a family, or all the duels.
_GROUP_STARTS = np.r_[SIEGES:SCREENS:9, SCREENS:DUELS:4, DUELS]
ARMY_GROUPS = np.searchsorted(_GROUP_STARTS, np.arange(END), side="right") - 1
MOST_ARMY_FEATURES = 5


@kernel
def describe_armies(seen: AttackMap, first: int, active: Array, end: int) -> int:
    """Appends to `active[:end]`, numbering from `first`."""
    forces = _force(seen, 0), _force(seen, 1)
    for side in range(2):
        if forces[side] != TOO_MANY:
            force = side * FORCES + forces[side]
            advisors, elephants = _guards(seen, 1 - side)
            active[end] = first + SIEGES + (force * 3 + advisors) * 3 + elephants
            advisors, elephants = _guards(seen, side)
            active[end + 1] = first + SCREENS + (force * 2 + (advisors > 0)) * 2 + (elephants > 0)
            end += 2
    if min(forces) != TOO_MANY and max(forces) < SMALL_FORCES:
        active[end] = first + DUELS + forces[0] * SMALL_FORCES + forces[1]
        end += 1
    return end


@kernel
def _number(seen: AttackMap, side: int, kind: int, most: int) -> int:
    return min(count(read(seen["pieces"][side, kind])), most)


@kernel
def _force(seen: AttackMap, side: int) -> int:
    soldiers, horses = _number(seen, side, SOLDIER, 4), _number(seen, side, HORSE, 4)
    cannons, chariots = _number(seen, side, CANNON, 4), _number(seen, side, CHARIOT, 4)
    return int(FORCE_NUMBERS[soldiers, horses, cannons, chariots])


@kernel
def _guards(seen: AttackMap, side: int) -> tuple[int, int]:
    return _number(seen, side, ADVISOR, 2), _number(seen, side, ELEPHANT, 2)
