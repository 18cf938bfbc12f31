"""A tournament's speed on one core and on two, and what kills cost it."""

import json
import os
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.stack import SPARRING, ServiceStack
from benchmarks.table import Row

KILLS, TURNS = 10, 3


def searching(run: Path, games: int) -> list[str]:
    return [str(run), f"{run}:first", f"{run}:v3", "greedy", f"--games={games}"]


def timed(run: Path) -> list[str]:
    return [f"{run}:movetime=5", "fairy-stockfish:movetime=5", "--games=32"]


def command(words: Sequence[str], output: Path) -> list[str]:
    return [*SPARRING, "tournament", *words, f"--output={output}", "--json"]


def games_a_minute(words: Sequence[str], cores: Sequence[int]) -> float:
    """Start-up included."""
    allowed, began = ",".join(map(str, cores)), time.monotonic()
    played = json.loads(subprocess.check_output(["taskset", "-c", allowed, *words]))["games"]
    return float(60 * played / (time.monotonic() - began))


def stored_games(output: Path) -> list[str]:
    return sorted((output / "games.jsonl").read_text().splitlines())


def rows(folder: Path) -> Iterator[Row]:
    run = folder / "run"
    with ServiceStack("xiangqi", run, "--samples", 300_000) as stack:
        stack.wait()
    yield from speeds(run, folder)
    yield kills(run, folder)


def speeds(run: Path, folder: Path) -> Iterator[Row]:
    yield speed("64 simulations a move", searching(run, 128), folder)
    yield speed("5 ms a move", timed(run), folder)


def speed(effort: str, words: Sequence[str], folder: Path) -> Row:
    """Two virtual cores may share a real one. Two separate tournaments show what they can do."""

    def rate(cores: Sequence[int]) -> float:
        return games_a_minute(command(words, Path(tempfile.mkdtemp(dir=folder))), cores)

    both = sorted(os.sched_getaffinity(0))[:2]
    with ThreadPoolExecutor(2) as pool:
        turns = [
            (rate(both[:1]), rate(both), sum(pool.map(rate, [both[:1], both[1:]])))
            for _ in range(TURNS)
        ]
    one, two, apart = map(statistics.median, zip(*turns, strict=True))
    figure = f"{two:,.0f} ({two / one:.2f}x)"
    beside = f"one core {one:,.0f}; a tournament on each core {apart:,.0f} ({apart / one:.2f}x)"
    return Row(
        f"Games a minute on two cores, at {effort}", figure, beside, "1.7x", two >= 1.7 * one
    )


def kills(run: Path, folder: Path) -> Row:
    killed = folder / "killed"
    rng, words, kept = (
        random.Random(0),
        command(searching(run, 320), killed),
        [],
    )
    for _ in range(KILLS):
        with subprocess.Popen(words, stdout=subprocess.DEVNULL) as tournament:
            time.sleep(rng.uniform(2, 6))
            tournament.kill()
        kept.append(len(stored_games(killed)) if (killed / "games.jsonl").exists() else 0)
    calm = folder / "calm"
    for output in (killed, calm):
        subprocess.run(command(searching(run, 320), output), stdout=subprocess.DEVNULL, check=True)
    same = stored_games(killed) == stored_games(calm)
    same &= (killed / "results.json").read_bytes() == (calm / "results.json").read_bytes()
    beside = f"batches kept after each: {kept}, of {len(stored_games(calm))}"
    what = f"Games and ratings after {KILLS} kills, beside a calm tournament's"
    return Row(what, "the same" if same else "different", beside, "the same", same)
