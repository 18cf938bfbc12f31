"""Solves the hold'em spot of a request."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from pathlib import Path

from sparring.errors import StoppedError
from sparring.holdem.solver import shelf
from sparring.holdem.solver.background import BackgroundSolve
from sparring.holdem.solver.solution import Solution
from sparring.holdem.solver.solving import SERVER_SHARE, SolveJob, SolveOptions
from sparring.storage.spreadsheets import csv_text
from sparring.v1 import evaluator_pb2 as pb

POLL_SECONDS, REPORT_SECONDS = 0.1, 1.0


def solve(
    request: pb.SolveRequest, folder: Path, is_wanted: Callable[[], bool]
) -> Iterator[pb.WatchSolveResponse]:
    """The plan, the progress now and then, and last the solution."""
    job = _job(request, folder)
    job.spot.lines.to_decision(request.moves)  # refuses bad moves before the work
    solving, reported = BackgroundSolve(job), time.monotonic()
    try:
        if job.plan:
            yield pb.WatchSolveResponse(plan=pb.SolvePlan(**job.plan._asdict()))
        while not wait([solving.solution], POLL_SECONDS).done:
            if not is_wanted():
                raise StoppedError("the client has gone")
            if time.monotonic() >= reported + REPORT_SECONDS:
                reported = time.monotonic()
                yield pb.WatchSolveResponse(progress=solving.share)
    finally:
        solving.abandon()
        wait([solving.solution])  # its memory counts against the limit on solves until then
    yield pb.WatchSolveResponse(solution=_response(request, solving.solution.result()))


def _job(request: pb.SolveRequest, folder: Path) -> SolveJob:
    spot = {
        "board": request.board or None,
        "pot": request.pot or None,
        "stack": request.stack or None,
        "bets": request.bets or None,
        "raises": request.raises or None,
        "ranges": [*request.ranges] or None,
        "allin_threshold": request.allin_threshold if request.HasField("allin_threshold") else None,
        "rake": request.rake or None,
        "locks": [*request.locks] or None,
    }
    options = SolveOptions(
        target=request.target or None,
        threads=request.threads or None,
        bits=request.bits or None,
        load=shelf.to_load(folder, request.load) if request.load else None,
        output=shelf.to_save(folder, request.output) if request.output else None,
        memory_share=SERVER_SHARE,
    )
    return SolveJob(spot, options)


def _response(request: pb.SolveRequest, solution: Solution) -> pb.SolveResponse:
    strategy = solution.at(request.moves)
    at = strategy.to_dict()
    holes = [
        pb.HoleStrategy(
            hole=hole,
            weight=at["weights"][row],
            value=at["values"][row],
            probabilities=at["probabilities"][row],
            action_values=[value for value in at["action_values"][row] if value is not None],
            equity=at["equities"][row],
            locked=at["locked"][row],
        )
        for row, hole in enumerate(strategy.holes)
    ]
    return pb.SolveResponse(
        value=solution.value,
        second_value=solution.second_value,
        exploitability=solution.exploitability,
        iterations=solution.iterations,
        player=strategy.player,
        actions=strategy.actions,
        frequencies=at["frequencies"],
        line_frequency=strategy.line_frequency,
        loss=at["loss"],
        strategy=holes,
        csv=csv_text(strategy.table()) if request.csv else "",
    )
