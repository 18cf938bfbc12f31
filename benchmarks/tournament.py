"""A tournament's speed on one core and on two, and what kills cost it."""

import json
import os
import random
import statistics
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.stack import SPARRING, Stack
from benchmarks.table import Row

KILLS, TURNS = 10, 3


def command(run: Path, output: Path, games: int) -> list[str]:
    players = [str(run), f"{run}:first", f"{run}:v3", "greedy"]
    return [*SPARRING, "tournament", *players, f"--games={games}", f"--output={output}", "--json"]


def games_a_minute(words: Sequence[str], cores: int) -> float:
    """Start-up included."""
    allowed, began = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores])), time.monotonic()
    played = json.loads(subprocess.check_output(["taskset", "-c", allowed, *words]))["games"]
    return float(60 * played / (time.monotonic() - began))


def stored_games(output: Path) -> list[str]:
    return sorted((output / "games.jsonl").read_text().splitlines())


def rows(folder: Path) -> Iterator[Row]:
    with Stack("xiangqi", run := folder / "run", "--samples", 300_000) as stack:
        stack.wait()
    yield from measured(run, folder)


def measured(run: Path, folder: Path) -> Iterator[Row]:
    rates = [
        [games_a_minute(command(run, folder / f"{turn}-{cores}", 320), cores) for cores in (1, 2)]
        for turn in range(TURNS)
    ]
    one, two = map(statistics.median, zip(*rates, strict=True))
    figure, beside = f"{two:,.0f} ({two / one:.2f}x)", f"one core {one:,.0f}"
    yield Row("Tournament games a minute on two cores", figure, beside, "1.7x", two >= 1.7 * one)

    rng, words, kept = random.Random(0), command(run, killed := folder / "killed", 320), []
    for _ in range(KILLS):
        with subprocess.Popen(words, stdout=subprocess.DEVNULL) as tournament:
            time.sleep(rng.uniform(2, 6))
            tournament.kill()
        kept.append(len(stored_games(killed)) if (killed / "games.jsonl").exists() else 0)
    subprocess.run(words, stdout=subprocess.DEVNULL, check=True)
    calm = folder / "0-2"
    same = stored_games(killed) == stored_games(calm)
    same &= (killed / "results.json").read_bytes() == (calm / "results.json").read_bytes()
    beside = f"batches kept after each: {kept}, of {len(stored_games(calm))}"
    what = f"Games and ratings after {KILLS} kills, beside a calm tournament's"
    yield Row(what, "the same" if same else "different", beside, "the same", same)
