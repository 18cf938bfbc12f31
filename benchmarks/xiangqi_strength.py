"""One `sparring train xiangqi`, stopped and resumed at each mark, against outside engines."""

import itertools
import shutil
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.programs import program
from benchmarks.stack import ServiceStack, sparring_json
from benchmarks.table import Row
from benchmarks.timed_matches import GAMES, timed_match
from benchmarks.xiangqi_endings import ending_rows
from sparring.ratings.elo import expected_score
from sparring.runs.checkpoints import MODEL
from sparring.runs.folder import RunFolder, find_model

MARKS = (10, 30, 90)  # minutes
MILESTONES = (21, 55)  # versions from the first minutes
FAIRY = "fairy-stockfish:skill=20"
GAINS = {(10, 30): 80, (30, 90): 90}  # Elo
FAST, USUAL, SLOW = 25, 100, 400  # ms a move
GAMES_AT = {FAST: 400, USUAL: 200, SLOW: 100}
AGAINST_PIKAFISH = {FAST: 0.0, USUAL: 0.65, SLOW: 0.5}  # the target scores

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
    with ServiceStack("xiangqi", run, "--minutes", minutes - done) as stack:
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
        games=GAMES_AT[movetime],
    )


def against_itself(run: Path, earlier: int, later: int) -> Row:
    new, old = (kept(run, minutes) for minutes in (later, earlier))
    return timed_match(
        f"{described(new, later)} against {described(old, earlier)} at {FAST} ms",
        run.with_name(f"itself-{later}.pgn"),
        (f"{new}:movetime={FAST}", f"{old}:movetime={FAST}"),
        expected_score(GAINS[earlier, later]),
        games=GAMES_AT[FAST],
    )


def at_fixed_effort(model: str, simulations: int, opponent: str, least: float) -> Row:
    games, spec = GAMES if least else GAMES // 2, f"{model}:simulations={simulations}"
    found = sparring_json("match", spec, opponent, "--games", games)
    (low, high), tally = found["score_interval"], "{wins}-{draws}-{losses}".format(**found)
    figure, target = f"{found['score']:.1%} [{low:.0%}, {high:.0%}], {tally}", f"{least:.0%}"
    what = f"{find_model(model).samples / 1e6:.1f} M samples, {simulations} simulations"
    return Row(what, figure, opponent, target if least else "", found["score"] >= least)


def with_the_tree_search(run: Path, marks: Sequence[int]) -> Iterator[Row]:
    curve = [*(f"{run}:v{version}" for version in MILESTONES), *(kept(run, m) for m in marks)]
    matches = [(str(model), 800, f"{FAIRY},depth=6", 0.0) for model in curve]
    matches += [(str(kept(run, match[0])), *match[1:]) for match in FIXED_EFFORT]
    with ThreadPoolExecutor(2) as cores:  # such a match uses one
        yield from cores.map(lambda match: at_fixed_effort(*match), matches)


def rows(run: Path) -> Iterator[Row]:
    program("PIKAFISH")
    for done, minutes in itertools.pairwise((0, *MARKS)):
        yield train(run, done, minutes)
    yield against_engine(run, 30, FAIRY, USUAL, 0.8)
    for movetime, least in AGAINST_PIKAFISH.items():
        yield against_engine(run, 30, "pikafish", movetime, least)
    yield from ending_rows(kept(run, 30))
    yield from (against_itself(run, *marks) for marks in GAINS)
    yield from with_the_tree_search(run, MARKS)
