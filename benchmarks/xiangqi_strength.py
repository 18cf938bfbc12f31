"""One `sparring train xiangqi`, stopped and resumed at each mark, against outside engines."""

import itertools
import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.stack import Stack, sparring_json
from benchmarks.table import Row
from benchmarks.timed_matches import program, score_of, timed_match
from sparring.runs.checkpoints import MODEL
from sparring.runs.folder import RunFolder, find_model

MARKS = (10, 30, 90)  # minutes
FAIRY = "fairy-stockfish:skill=20"
GAINS = {(10, 30): 80, (30, 90): 60}  # Elo
SHORT, LONG, LONG_GAMES = 100, 1000, 20  # ms a move

# The agent's minutes, its simulations, the opponent, and the target score.
FIXED_EFFORT = [
    (10, 64, "greedy", 0.95),
    (10, 64, "fairy-stockfish:skill=0,depth=1", 0.6),
    (10, 800, f"{FAIRY},depth=1", 0.5),
    (30, 800, f"{FAIRY},depth=3", 0.7),
]


def kept(run: Path, minutes: int) -> Path:
    return run.with_name(f"{run.name}-{minutes}.safetensors")


def described(model: Path, minutes: int) -> str:
    return f"{minutes} minutes ({find_model(str(model)).samples / 1e6:.1f} M samples)"


def train(run: Path, done: int, minutes: int) -> Row:
    with Stack("xiangqi", run, "--minutes", minutes - done) as stack:
        stack.wait()
    shutil.copy(RunFolder(run).checkpoints.paths()[-1] / MODEL, kept(run, minutes))
    return stack.memory_row()


def against_engine(run: Path, minutes: int, engine: str, movetime: int, least: float) -> Row:
    model, name = kept(run, minutes), engine.partition(":")[0]
    limit = f"{',' if ':' in engine else ':'}movetime={movetime}"
    return timed_match(
        f"{described(model, minutes)} against {name} at {movetime} ms",
        run.with_name(f"{name}-{minutes}-{movetime}.pgn"),
        (f"{model}:movetime={movetime}", engine + limit),
        least,
        *("--engine", f"pikafish={program('PIKAFISH')}"),
        **({"games": LONG_GAMES} if movetime == LONG else {}),
    )


def against_itself(run: Path, earlier: int, later: int) -> Row:
    new, old = (kept(run, minutes) for minutes in (later, earlier))
    return timed_match(
        f"{described(new, later)} against {described(old, earlier)} at {SHORT} ms",
        run.with_name(f"itself-{later}.pgn"),
        (f"{new}:movetime={SHORT}", f"{old}:movetime={SHORT}"),
        score_of(GAINS[earlier, later]),
    )


def at_fixed_effort(run: Path, minutes: int, simulations: int, opponent: str, least: float) -> Row:
    model = kept(run, minutes)
    found = sparring_json("match", f"{model}:simulations={simulations}", opponent, "--games", 200)
    low, high = found["score_interval"]
    figure = f"{found['score']:.1%} [{low:.0%}, {high:.0%}], " + "{wins}-{draws}-{losses}".format(
        **found
    )
    what = f"{described(model, minutes)}, {simulations} simulations"
    return Row(what, figure, opponent, f"{least:.0%}", found["score"] >= least)


def rows(run: Path) -> Iterator[Row]:
    program("PIKAFISH")
    for done, minutes in itertools.pairwise((0, *MARKS)):
        yield train(run, done, minutes)
    yield against_engine(run, 10, FAIRY, SHORT, 0.7)
    yield against_engine(run, 30, FAIRY, SHORT, 0.8)
    yield against_engine(run, 30, "pikafish", SHORT, 0.4)
    yield from (against_engine(run, 30, engine, LONG, 0) for engine in (FAIRY, "pikafish"))
    yield from (against_itself(run, *marks) for marks in GAINS)
    yield from (at_fixed_effort(run, *match) for match in FIXED_EFFORT)
