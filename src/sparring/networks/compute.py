"""What a trainer may use besides its device. Naming it imports no torch."""

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from sparring.networks.ranks import Ranks


class Compute(NamedTuple):
    threads: int = 1
    ranks: "Ranks | None" = None


ALONE = Compute()
