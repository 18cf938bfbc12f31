"""`sparring.solve` beside postflop-solver: values, time and memory. Then threads and files."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import sparring
from benchmarks.programs import program
from benchmarks.solver_spots import FLOPS, LATE, Case
from benchmarks.stack import sparring_json
from benchmarks.table import Row

FINE, COARSE = 0.001, 0.005  # targets
TURNS = 3
LEAST_SCALING, MOST_SECONDS_TO_OPEN = 0.85, 2
NODES = "", "x,x,7s", "x,x,7s,x,x,2d,x"


def answer(command: list[str], question: dict[str, Any]) -> Any:
    return json.loads(subprocess.check_output(command, input=json.dumps(question), text=True))


def ours(case: Case, target: float, bits: int = 32, threads: int = 1) -> Any:
    options = {"target": target, "bits": bits, "threads": threads}
    return answer([sys.executable, "-m", "benchmarks.one_solve"], case.ours() | options)


def theirs(case: Case, target: float, bits: int = 32) -> Any:
    return answer([program("POSTFLOP_SOLVER")], case.theirs() | {"target": target, "bits": bits})


def late_street(case: Case) -> Row:
    turns = [(ours(case, FINE)["seconds"], theirs(case, FINE)["seconds"]) for _ in range(TURNS)]
    own, peer = map(statistics.median, zip(*turns, strict=True))
    what = f"{case.name}: seconds to {FINE:.1%}"
    return Row(what, f"{own:.2f}", f"postflop-solver {peer:.2f}", "no more", own <= peer)


def flop(case: Case, bits: int) -> Iterator[Row]:
    own, peer = ours(case, COARSE, bits), theirs(case, COARSE, bits)
    name = f"{case.name}, {bits} bits"
    for what, key, unit in ((f"seconds to {COARSE:.1%}", "seconds", 1), ("MB", "bytes", 1e6)):
        figures = f"{own[key] / unit:.1f}", f"postflop-solver {peer[key] / unit:.1f}"
        yield Row(f"{name}: {what}", *figures, "no more", own[key] <= peer[key])
    allowed = min(own["exploitability"], peer["exploitability"])
    gap = max(abs(equity - peer["equities"][hole]) for hole, equity in own["equities"].items())
    agrees = abs(own["value"] - peer["value"]) <= allowed and gap < 1e-4
    beside = f"postflop-solver {peer['value']:.2f}, with equities within {gap:.0e}"
    yield Row(f"{name}: value", f"{own['value']:.2f}", beside, f"within {allowed:.1f}", agrees)


def known_answer(case: Case) -> Row:
    assert case.known
    found, (low, high) = ours(case, FINE, threads=2)["value"], case.known
    what = f"{case.name}: value at {FINE:.1%}"
    return Row(what, f"{found:.2f}", "", f"{low} to {high}", low <= found <= high)


def two_threads(case: Case) -> Row:
    turns = []
    for _ in range(TURNS):
        with ThreadPoolExecutor(2) as cores:
            apart = [found["seconds"] for found in cores.map(ours, [case] * 2, [COARSE] * 2)]
        turns.append((ours(case, COARSE, threads=2)["seconds"], statistics.mean(apart)))
    together, separate = map(statistics.median, zip(*turns, strict=True))
    share = separate / 2 / together
    what = f"{case.name}: two threads' rate, of that of two separate solves"
    beside = f"{together:.2f} s, and {separate:.2f} s for two"
    return Row(what, f"{share:.0%}", beside, f"{LEAST_SCALING:.0%}", share >= LEAST_SCALING)


def opening(case: Case, path: Path) -> Row:
    sparring.solve(**case.ours(), target=1, output=path).at([])
    seconds = []
    for moves in NODES:
        began = time.perf_counter()
        sparring_json("solve", "--load", path, "--moves", moves)
        seconds.append(time.perf_counter() - began)
    what = f"{case.name}: seconds for the command to show a saved flop, turn and river"
    figure, size = ", ".join(f"{each:.2f}" for each in seconds), path.stat().st_size
    met = max(seconds) < MOST_SECONDS_TO_OPEN
    return Row(what, figure, f"{size / 1e6:,.0f} MB", str(MOST_SECONDS_TO_OPEN), met)


def rows(folder: Path) -> Iterator[Row]:
    program("POSTFLOP_SOLVER")
    folder.mkdir(parents=True)
    yield from map(late_street, LATE)
    for case in FLOPS:
        for bits in (32, 16):
            yield from flop(case, bits)
    known = [case for case in FLOPS if case.known]
    yield from map(known_answer, known)
    yield from map(two_threads, known)
    yield from (opening(case, folder / f"{case.board}.solution") for case in FLOPS[:3])
