"""Ten minutes of `sparring train xiangqi`, then 200 games a match."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.stack import Stack, sparring_json
from benchmarks.table import Row

MATCHES = (  # opponent, simulations, least score
    ("greedy", 64, 0.95),
    ("fairy-stockfish:skill=0,depth=1", 64, 0.60),
    ("fairy-stockfish:skill=20,depth=1", 800, 0.50),
)


def rows(run: Path) -> Iterator[Row]:
    stack = Stack("xiangqi", run, "--minutes", 10)
    stack.wait()
    yield stack.memory_row()
    for opponent, simulations, target in MATCHES:
        result = sparring_json("match", run, opponent, "--games", 200, "--simulations", simulations)
        low, high = result["score_interval"]
        tally = "{wins}-{draws}-{losses}".format(**result)
        figure = f"{result['score']:.1%} [{low:.0%}, {high:.0%}], {tally}"
        what = f"Score with {simulations} simulations"
        yield Row(what, figure, opponent, f"{target:.0%}", result["score"] >= target)
