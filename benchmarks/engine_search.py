"""The alpha-beta search's speed beside Pikafish's, and what a second thread gains."""

import re
import statistics
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.programs import program
from benchmarks.stack import SPARRING, ServiceStack
from benchmarks.table import Row
from benchmarks.timed_matches import timed_match

MINUTES, TURNS = 10, 3
POSITIONS = [
    "startpos",
    "startpos moves h2e2 h9g7 h0g2 i9h9 i0h0 b9c7 c3c4 g6g5",
    "fen 2bakab2/9/2n1c1n2/p1p1p1p1p/9/2P3P2/P3P3P/2N1C1N2/9/1RBAKAB1r w",
    "fen 3ak4/4a4/4b4/p3n3p/9/2R6/P3P3P/4B4/4A4/3AK3c w",
]


def nodes_a_second(command: Sequence[str]) -> float:
    """The median over the positions, by the engine's own last report of a one-second search."""
    rates = []
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1
    ) as engine:
        assert engine.stdin and engine.stdout
        engine.stdin.write("uci\nisready\n")
        next(line for line in engine.stdout if line.startswith("readyok"))
        for position in POSITIONS:
            engine.stdin.write(f"position {position}\ngo movetime 1000\n")
            said = ""
            while "bestmove" not in said:
                said += next(engine.stdout)
            rates.append(int(re.findall(r" nps (\d+)", said)[-1]))
        engine.communicate("quit\n")
    return statistics.median(rates)


def speed(run: Path) -> Row:
    commands = [*SPARRING, "engine", str(run)], [program("PIKAFISH")]
    turns = [[nodes_a_second(command) for command in commands] for _ in range(TURNS)]
    ours, theirs = map(statistics.median, zip(*turns, strict=True))
    return Row(
        "Nodes a second, on one thread", f"{ours:,.0f}", f"Pikafish-HCE {theirs:,.0f}", "", True
    )


def two_threads(run: Path) -> Row:
    players = f"{run}:movetime=100,threads=2", f"{run}:movetime=100"
    what, pgn = "Two threads against one at 100 ms", run.with_name("threads.pgn")
    return timed_match(what, pgn, players, 0.55, "--workers", 1)


def rows(run: Path) -> Iterator[Row]:
    program("PIKAFISH")
    with ServiceStack("xiangqi", run, "--minutes", MINUTES) as stack:
        stack.wait()
    yield speed(run)
    yield two_threads(run)
