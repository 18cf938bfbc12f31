"""Thirty minutes of `sparring train xiangqi`, measured against Fairy-Stockfish on the way."""

import shlex
import shutil
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from benchmarks.stack import SPARRING, Stack, sparring_json
from benchmarks.table import Row
from sparring.runs.checkpoints import MODEL
from sparring.runs.folder import RunFolder, find_model

MARKS, MINUTES = (1, 3, 10, 20), 30
FULL_STRENGTH = "fairy-stockfish:skill=20,"


class Match(NamedTuple):
    minutes: int
    opponent: str
    simulations: int = 800  # or 0 for `sparring engine` at 100 ms a move
    games: int = 200
    least: float = 0


MATCHES = [
    Match(MINUTES, FULL_STRENGTH + "movetime=100", simulations=0, games=60),
    Match(MINUTES, FULL_STRENGTH + "depth=3", least=0.7),
    *(Match(MINUTES, f"{FULL_STRENGTH}depth={depth}") for depth in (1, 2, 4, 5, 6)),
    *(Match(minutes, FULL_STRENGTH + "depth=6", games=100) for minutes in MARKS),
    Match(10, "greedy", 64, least=0.95),
    Match(10, "fairy-stockfish:skill=0,depth=1", 64, least=0.6),
    Match(10, FULL_STRENGTH + "depth=1", least=0.5),
]


def kept(run: Path, minutes: int) -> Path:
    return run.with_name(f"{run.name}-{minutes}.safetensors")


def train(run: Path) -> Row:
    def keep(minutes: int) -> None:
        shutil.copy(RunFolder(run).checkpoints.paths()[-1] / MODEL, kept(run, minutes))

    began = time.monotonic()
    with Stack("xiangqi", run, "--minutes", MINUTES) as stack:
        for minutes in MARKS:
            time.sleep(max(began + 60 * minutes - time.monotonic(), 0))
            stack.status()
            stack.save()
            keep(minutes)
        stack.wait()
    keep(MINUTES)
    return stack.memory_row()


def play(run: Path, match: Match) -> Row:
    model = kept(run, match.minutes)
    if match.simulations:
        ours = [str(model), "--simulations", str(match.simulations)]
    else:
        engine = shlex.join([*SPARRING, "engine", str(model)])
        ours = ["ours:movetime=100", "--engine", f"ours={engine}"]
    result = sparring_json("match", *ours, match.opponent, "--games", match.games)
    low, high = result["score_interval"]
    tally = "{wins}-{draws}-{losses}".format(**result)
    effort = f"{match.simulations} simulations" if match.simulations else "100 ms a move"
    samples = find_model(str(model)).samples / 1e6
    return Row(
        f"Xiangqi after {match.minutes} minutes and {samples:.1f} M samples, {effort}",
        f"{result['score']:.1%} [{low:.0%}, {high:.0%}], {tally}",
        match.opponent,
        f"{match.least:.0%}" if match.least else "",
        result["score"] >= match.least,
    )


def rows(run: Path) -> Iterator[Row]:
    yield train(run)
    with ThreadPoolExecutor(2) as cores:  # a match uses one
        yield from cores.map(lambda match: play(run, match), MATCHES)
