"""`curve` and `samples`: what a run has stored, as arrays."""

import math
from pathlib import Path

import numpy as np

from sparring.algorithms.algorithm import Inspectable
from sparring.api.agent import Agent
from sparring.api.arguments import PathLike, text, whole_number
from sparring.errors import InputError, NotFoundError
from sparring.kernels.arrays import Array
from sparring.runs.folder import RunFolder
from sparring.runs.history import History
from sparring.runs.ratings import rating_ledger, spread_ratings, strength_figures
from sparring.runs.status import stored_status
from sparring.storage.upgrade import Kind
from sparring.training.evaluator.elo_curve import elo_curve

MAX_SAMPLES = 100_000
NOT_FIGURES = ("format", "time", "seconds")


def curve(run: PathLike) -> dict[str, Array]:
    """A run's metrics and ratings, as columns that `pandas.DataFrame` takes.

    There is a row for each version that has either, with its `minutes` of training and its
    `samples`. What a version lacks is NaN. It may be read while the run trains.
    """
    folder = _folder(run)
    lines = History(folder.metrics, Kind.METRICS, most=math.inf).lines()
    rows = {line["version"]: line for line in lines}
    if (saved := stored_status(folder)).metrics:
        rows.setdefault(saved.version, {"samples": saved.samples, **saved.metrics})
    for rating in rating_ledger(folder.evaluator):
        row = rows.setdefault(rating.version, {"samples": rating.samples})
        figures = strength_figures(rating).items()
        # A stored Elo is of the fit at that time, so all are fitted again below.
        row |= {name: figure for name, figure in figures if not name.startswith("elo")}
    for point in elo_curve(spread_ratings(folder.evaluator)).versions:
        low, high = point.interval
        rows.setdefault(point.version, {}).update(elo=point.elo, elo_low=low, elo_high=high)

    versions = sorted(rows)
    names = dict.fromkeys(["samples", *(name for row in rows.values() for name in row)])
    columns = {
        name: np.array([rows[version].get(name) for version in versions], float)
        for name in names
        if name not in (*NOT_FIGURES, "version", "minutes")
    }
    # Metrics are kept only every few seconds, so a rated version may lie between two lines.
    known = [0, *(line["version"] for line in lines)], [0, *(line["minutes"] for line in lines)]
    return {"version": np.array(versions, int), "minutes": np.interp(versions, *known), **columns}


def samples(run: PathLike, count: int = 1000) -> dict[str, Array]:
    """Up to `count` of the training samples in a run's newest checkpoint, as named arrays.

    AlphaZero's are the newest, and Deep CFR's are an even sample. docs/research.md has the layouts.
    """
    count, folder = whole_number("count", count, 1, MAX_SAMPLES), _folder(run)
    settings = folder.stored()[1]
    algorithm, newest = settings.build_algorithm(), folder.checkpoints.verified_newest()
    if not isinstance(algorithm, Inspectable):
        raise InputError(
            f"samples come from AlphaZero and Deep CFR, and {folder.path} has "
            f'algorithm = "{settings.algorithm}"'
        )
    if not newest or not newest[1].progress.samples:
        raise NotFoundError(f"{folder.path} has saved no samples yet")
    return dict(algorithm.samples(*folder.checkpoints.trainer_state(*newest), count))


def _folder(run: PathLike) -> RunFolder:
    if isinstance(run, Agent):
        raise InputError(f"this takes a run's folder, and not the agent {run.name}")
    folder = RunFolder(Path(text("run", run)))
    if not folder.holds_run() and ":" in folder.path.name:
        raise InputError(f"this takes a run's folder, and {folder.path} names one of its models")
    folder.stored()
    return folder
