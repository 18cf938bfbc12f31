"""`sparring status`."""

import json

from sparring.errors import SparringError
from sparring.evaluation.wording import metrics_line, progress_line, rating_lines, trouble_lines
from sparring.runs.status import UNREACHABLE, find_status, status_json


def show_status(target: str, as_json: bool) -> None:
    status = find_status(target)
    lines = [f"run {status.run_id} ({status.game})", progress_line(status), metrics_line(status)]
    lines += [f"bottleneck: {status.bottleneck}: {status.advice}"] if status.bottleneck else []
    lines += trouble_lines(status)
    lines += rating_lines(status.rating) if status.HasField("rating") else ["no rating yet"]
    print(*filter(None, [json.dumps(status_json(status))] if as_json else lines), sep="\n")
    if status.state == UNREACHABLE:
        raise SparringError(status.advice)
