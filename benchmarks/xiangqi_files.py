"""`sparring import` of many files and of one large one, and the engine's time to greet a GUI."""

import itertools
import json
import os
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.stack import SPARRING, ServiceStack
from benchmarks.table import Row
from sparring.xiangqi.records.replay import Record, Replay
from sparring.xiangqi.records.writing import format_pgn

FILES, PLIES, MEGABYTES, GREETINGS = 3000, 80, 27, 9
TAGS = {"Event": "全国象棋个人赛", "Red": "红方棋手", "Black": "黑方棋手"}


class Cost(NamedTuple):
    games: int
    seconds: float
    cpu_seconds: float
    megabytes: float  # of memory, at the most


def rows(run: Path) -> Iterator[Row]:
    folder = run / "files"
    folder.mkdir(parents=True)
    games = random_games()
    for number, game in enumerate(itertools.islice(games, FILES)):
        (folder / f"{number}.pgn").write_bytes(format_pgn(game, "chinese").encode("gbk"))
    imported(folder / "0.pgn", run / "warm")  # so that nothing is compiled on the clock
    cost = imported(folder, run / "many")
    yield Row(
        f"Importing {FILES:,} GBK files of {PLIES} plies in Chinese notation, with start-up",
        f"{FILES / cost.seconds:,.0f} files a second",
        f"{FILES / cost.cpu_seconds:,.0f} a CPU-second",
        "200 a second",
        FILES / cost.seconds >= 200,
    )
    collection = run / "collection.pgns"
    with collection.open("wb") as file:
        while file.tell() < MEGABYTES * 2**20:
            file.write(format_pgn(next(games)).encode())
    cost = imported(collection, run / "one")
    yield Row(
        f"Importing one file of {MEGABYTES} MB, with {cost.games:,} games in ICCS",
        f"{cost.games / cost.seconds:,.0f} games a second, in {cost.megabytes:.0f} MB",
        f"{cost.games / cost.cpu_seconds:,.0f} a CPU-second",
        "200 a second",
        cost.games / cost.seconds >= 200,
    )
    with ServiceStack("xiangqi", run / "model", "--samples", 1) as stack:
        stack.wait()
    waits = [greeting_seconds(run / "model") for _ in range(GREETINGS)]
    yield Row(
        f"From starting `sparring engine` to `uciok`, median of {GREETINGS}",
        f"{statistics.median(waits):.2f} s",
        f"the slowest {max(waits):.2f} s",
        "0.3 s",
        statistics.median(waits) <= 0.3,
    )


def random_games() -> Iterator[Record]:
    rng = np.random.default_rng(0)
    while True:
        replay = Replay()
        while len(replay.moves) < PLIES and len(replay.now.moves):
            moves = replay.now.moves
            replay.take(int(moves[rng.integers(len(moves))]))
        yield replay.record(TAGS, "1-0")


def imported(source: Path, run: Path) -> Cost:
    began, command = time.monotonic(), [*SPARRING, "import", source, "--run", run, "--json"]
    with subprocess.Popen([*map(str, command)], stdout=subprocess.PIPE) as process:
        assert process.stdout
        report = json.load(process.stdout)
        _, _, used = os.wait4(process.pid, 0)
    seconds = time.monotonic() - began
    return Cost(report["games"], seconds, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)


def greeting_seconds(model: Path) -> float:
    began, command = time.monotonic(), [*SPARRING, "engine", str(model)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as engine:
        assert engine.stdin and engine.stdout
        os.write(engine.stdin.fileno(), b"uci\n")
        next(line for line in engine.stdout if line.strip() == b"uciok")
        seconds = time.monotonic() - began
        engine.kill()
    return seconds
