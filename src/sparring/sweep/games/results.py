"""What a model scored in a sweep's games, as it is stored and reported."""

from pathlib import Path
from typing import TypedDict, cast

from sparring.errors import InputError
from sparring.storage.files import read_json
from sparring.storage.upgrade import Kind

RESULT, LADDER = "result.json", "ladder"


class Estimate(TypedDict):
    value: float
    interval: list[float]  # at 95%


class Ladder(Estimate):
    """The value is the model's Elo."""

    game: str
    games: int
    forfeits: int
    bound: str  # "lower", "upper" or "either" if it won or lost every game, else ""
    players: dict[str, float]  # the Elo of the ladder's own, in the same fit; the first is 0


class GameScores(TypedDict):
    ladder: Ladder | None
    exploitability: dict[str, Estimate]  # by game, less those in which it answered too little
    illegal_rate: float  # the share of its replies that held no legal move
    replies: int


def stored_result(folder: Path) -> GameScores | None:
    try:
        scores = read_json(folder / RESULT, *GameScores.__annotations__, kind=Kind.SWEEP_GAMES)
    except InputError:
        return None
    return cast(GameScores, scores)


def has_result(folder: Path) -> bool:
    """Listing the folder makes an NFS client forget that a name was missing."""
    return any(folder.glob("*.json")) and stored_result(folder) is not None
