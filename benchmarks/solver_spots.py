"""The spots that the solver is measured on, as Sparring and as postflop-solver take them."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

CALLER = "QQ-77,AQs-ATs,KJs+,QTs+,JTs,98s,87s,AQo"
RAISER = "99+,AJs+,A5s,KQs,76s,AKo"
BLIND = "TT-22,AJs-A2s,K9s+,Q9s+,J9s+,T8s+,97s+,86s+,75s+,65s,54s,AJo-ATo:0.5,KJo+,QJo"
BUTTON = "22+,A2s+,K8s+,Q9s+,J9s+,T9s,98s,87s,76s:0.5,ATo+,KJo+"
STREETS, SEATS = ("flop", "turn", "river"), ("first", "second")


class Lock(NamedTuple):
    moves: str
    path: Sequence[int]  # the same, as the number of each action
    ranges: dict[str, str]  # for each action there, in order, the holes that take it


@dataclasses.dataclass(frozen=True)
class Case:
    """Sizes are written so that both solvers read them. `a` is all-in."""

    name: str
    board: str
    pot: int
    stack: int
    bets: str | Sequence[Sequence[str]]  # the same everywhere, or by street and seat
    raises: str
    ranges: Sequence[str] = ("any", "any")
    donks: str | None = None  # "" for none
    allin_threshold: float = 0
    rake: tuple[float, int] | None = None
    lock: Lock | None = None
    known: tuple[float, float] | None = None  # where its value lies

    def ours(self) -> dict[str, Any]:
        """The arguments of `sparring.solve`."""
        bets = {
            f"{seat} {street}": own
            for street, both in zip(STREETS, self._bets(), strict=True)
            for seat, own in zip(SEATS, both, strict=True)
        }
        if self.donks is not None:
            bets["donk"] = self.donks
        names = "board", "pot", "stack", "raises", "ranges", "allin_threshold", "rake"
        arguments = {name: getattr(self, name) for name in names} | {"bets": bets}
        if self.lock:
            clauses = (f"{action}:{holes}" for action, holes in self.lock.ranges.items() if holes)
            arguments["locks"] = {self.lock.moves: ";".join(clauses)}
        return arguments

    def theirs(self) -> dict[str, Any]:
        """What `POSTFLOP_SOLVER` reads, with a `target` and `bits`."""
        lock = self.lock and {"path": self.lock.path, "ranges": [*self.lock.ranges.values()]}
        return vars(self) | {"bets": self._bets(), "lock": lock}

    def _bets(self) -> Sequence[Sequence[str]]:
        return [[self.bets] * 2] * 3 if isinstance(self.bets, str) else self.bets


LATE = [
    Case("river", "Ks9h5d2c7s", 2000, 19_000, "50%,100%,a", "100%,a"),
    Case("river, more sizes", "Ks9h5d2c7s", 2000, 19_000, "50%,100%,200%,a", "50%,100%,200%,a"),
    Case("turn", "Ks9h5d2c", 2000, 19_000, "100%,a", "a"),
]

FLOPS = [
    Case(
        name="rainbow",
        board="Ks9h5d",
        pot=2000,
        stack=9000,
        bets="50%,a",
        raises="100%,a",
        ranges=(CALLER, RAISER),
        known=(-770.77, -763.48),
    ),
    Case(
        name="one suit",
        board="8h7h2h",
        pot=1200,
        stack=3000,
        bets="75%,a",
        raises="a",
        ranges=(RAISER, CALLER),
        known=(-19.20, -14.57),
    ),
    Case(
        name="wide ranges, sizes by street and player",
        board="Td9d6h",
        pot=600,
        stack=3000,
        bets=[["33%", "50%"], ["e", "75%"], ["75%", "50%,e"]],
        raises="3x",
        ranges=(BLIND, BUTTON),
        donks="",
        allin_threshold=1.5,
    ),
    Case(
        name="paired, with rake",
        board="JsJh4c",
        pot=1000,
        stack=4000,
        bets="60%",
        raises="a",
        ranges=(RAISER, BUTTON),
        allin_threshold=1,
        rake=(0.05, 150),
    ),
    Case(
        name="two suits, with a lock",
        board="Qs7s3d",
        pot=1000,
        stack=3500,
        bets="50%,a",
        raises="a",
        ranges=(RAISER, CALLER),
        lock=Lock("r500", [1], {"fold": "JJ-88,98s,87s:0.5", "call": "87s:0.5,AQ", "allin": "QQ"}),
    ),
]
