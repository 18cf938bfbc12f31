"""`sparring experiment`."""

import json
from collections.abc import Sequence
from pathlib import Path

import sparring
from sparring.experiments.report import PLOT, report_text
from sparring.players.registry import find_engines
from sparring_cli.resumable import resumable


def run_experiment(file: Path, output: Path, engines: Sequence[str], as_json: bool) -> None:
    with resumable(output):
        result = sparring.experiment(file, output=output, engines=find_engines(engines))
    shown = f"{report_text(result)}\nThe curves are drawn in {output / PLOT}."
    print(json.dumps(result.to_dict()) if as_json else shown)
