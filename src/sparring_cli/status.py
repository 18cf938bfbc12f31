"""`sparring status`."""

import json
from pathlib import Path

from sparring.errors import SparringError
from sparring.reports.runs import (
    metrics_line,
    progress_line,
    rating_lines,
    surplus_line,
    trouble_lines,
)
from sparring.runs.folder import RunFolder
from sparring.runs.ratings import spread_ratings
from sparring.runs.status import UNREACHABLE, find_status, status_json
from sparring.runtime.reports import as_dict
from sparring.training.evaluator.elo_curve import elo_curve


def show_status(target: str, as_json: bool) -> None:
    status = find_status(target)
    lines = [f"run {status.run_id} ({status.game})", progress_line(status), metrics_line(status)]
    lines += [f"bottleneck: {status.bottleneck}: {status.advice}"] if status.bottleneck else []
    lines += [surplus_line(status), *trouble_lines(status)]
    lines += rating_lines(status.rating) if status.HasField("rating") else ["no rating yet"]
    if as_json:
        curve = as_dict(elo_curve(spread_ratings(RunFolder(Path(target)).evaluator)))
        lines = [json.dumps(status_json(status) | ({"elo_curve": curve} if curve else {}))]
    print(*filter(None, lines), sep="\n")
    if status.state == UNREACHABLE:
        raise SparringError(status.advice)
