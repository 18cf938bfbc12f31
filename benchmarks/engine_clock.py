"""`sparring engine` on a clock against Fairy-Stockfish at full strength, over each protocol."""

import functools
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.referee import Contestant, RefereeClock, play_game
from benchmarks.stack import SPARRING, ServiceStack
from benchmarks.table import Row
from sparring.players.registry import FAIRY, find_engines

CLOCK, MINUTES = RefereeClock(2, 0.02), 2
REDS = ("h2e2", "c3c4", "g0e2", "b0c2", "h2d2", "g3g4", "h2f2", "f0e1", "b2e2", "h0g2")
OPENINGS = [[red, black] for red in REDS for black in ("h9g7", "g6g5", "b9c7", "c6c5", "c9e7")]


def rows(run: Path) -> Iterator[Row]:
    with ServiceStack("xiangqi", run, "--minutes", MINUTES) as stack:
        stack.wait()
    yield from matches(run)


def matches(run: Path) -> Iterator[Row]:
    with ProcessPoolExecutor(2) as cores:  # a match uses one
        yield from cores.map(functools.partial(match, run), ("uci", "ucci"))


def match(run: Path, protocol: str) -> Row:
    with (
        Contestant([*SPARRING, "engine", str(run)], protocol) as ours,
        Contestant(find_engines([])[FAIRY], "ucci") as fairy,
    ):
        games = [
            (side, play_game([fairy, ours] if side else [ours, fairy], CLOCK, opening))
            for opening in OPENINGS
            for side in (0, 1)
        ]
    faults = [game.fault[1] for side, game in games if game.fault and game.fault[0] == side]
    points = sum(abs(side - game.red_points) for side, game in games)
    least = min(game.least_time[side] for side, game in games)
    theirs = sum(game.fault is not None for _, game in games) - len(faults)
    figure = f"{faults.count('illegal move')} illegal moves, {faults.count('time')} losses on time"
    beside = (
        f"{sum(game.plies for _, game in games):,} plies; {points:g} points; "
        f"least time left {least:.2f} s; the opponent forfeited {theirs}"
    )
    what = f"{len(games)} games over {protocol.upper()} at {CLOCK.seconds} s + {CLOCK.increment}"
    return Row(what, figure, beside, "none", not faults)
