"""`make bench-strength`: ten minutes of `sparring train xiangqi`, then 200 games a match."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.stack import SPARRING, Stack
from benchmarks.table import Row, print_table

MATCHES = (  # opponent, simulations, least score
    ("greedy", 64, 0.95),
    ("fairy-stockfish:skill=0,depth=1", 64, 0.60),
    ("fairy-stockfish:skill=20,depth=1", 800, 0.50),
)


def rows(run: Path, seed: int) -> Iterator[Row]:
    stack = Stack(run, "--minutes", "10", "--seed", str(seed))
    if stack.launcher.wait():
        sys.exit("training failed")
    yield stack.memory_row()
    for opponent, simulations, target in MATCHES:
        flags = ["--games", "200", "--simulations", str(simulations), "--json"]
        result = json.loads(subprocess.check_output([*SPARRING, "match", run, opponent, *flags]))
        low, high = result["score_interval"]
        tally = "{wins}-{draws}-{losses}".format(**result)
        figure = f"{result['score']:.1%} [{low:.0%}, {high:.0%}], {tally}"
        what = f"Score with {simulations} simulations"
        yield Row(what, figure, opponent, f"{target:.0%}", result["score"] >= target)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--run", type=Path, help="a new folder to keep the run in")
    arguments = parser.parse_args()
    if arguments.run and arguments.run.exists():
        parser.error(f"{arguments.run} exists, and the measure is of a run from zero")
    with tempfile.TemporaryDirectory() as folder:
        run = arguments.run or Path(folder, "run")
        sys.exit(0 if print_table(rows(run, arguments.seed)) else 1)
