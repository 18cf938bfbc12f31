"""Writes the report into the output folder, as JSON, CSV, HTML and TensorBoard's events."""

import os
from collections.abc import Callable, Mapping

from sparring.llm.json_files import encoded
from sparring.storage.files import write_whole
from sparring.storage.spreadsheets import csv_text
from sparring.storage.upgrade import FORMAT
from sparring.sweep.output import REPORTS, OutputFolder
from sparring.sweep.report import tensorboard
from sparring.sweep.report.curves import behaviour_curves, game_curves
from sparring.sweep.report.format import ModelReport, SweepReport
from sparring.sweep.report.page import page
from sparring.sweep.report.summary import summarise


def make_report(output: OutputFolder) -> SweepReport:
    return {"format": FORMAT, **summarise(output)}


def write_report(output: OutputFolder, job_events: str = "") -> SweepReport:
    """`job_events` is a training job's TensorBoard folder, which gets the events too."""
    report = make_report(output)
    texts = (_csv(report), page(report))
    contents = [encoded(report, indent=2), *(text.encode(errors="replace") for text in texts)]
    for name, data in zip(REPORTS, contents, strict=True):
        write_whole(output.path / name, data)
    tensorboard.write_events(report, output.path / tensorboard.FOLDER)
    if job_events:
        tensorboard.write_events(report, tensorboard.beside_job(job_events, output.path))
    return report


def refresh_report(
    output: OutputFolder, job_events: str, on_message: Callable[[str], None]
) -> tuple[SweepReport, bool]:
    """The report, and whether its files were written: in a read-only folder they are not."""
    if os.access(output.path, os.W_OK):
        return write_report(output, job_events), True
    report = make_report(output)
    on_message(f"warning: {output.path} is read-only, so the report's files were not written")
    return report, False


def _csv(report: SweepReport) -> str:
    rows = [_row(model) | {"floor": report["floor"]["mean_score"]} for model in report["models"]]
    curves = [*behaviour_curves(report), *game_curves(report)]
    for row, model in zip(rows, report["models"], strict=True):
        row["token_exact"] = model["token_exact"]
        for curve in curves:
            if point := curve["points"].get(model["name"]):
                key = curve["key"]
                row[key] = point["value"]
                row |= zip((f"{key}:low", f"{key}:high"), point["interval"], strict=False)
    keys = list(dict.fromkeys(key for row in rows for key in row))
    return csv_text([keys, *([row.get(key) for key in keys] for row in rows)])


def _row(model: ModelReport) -> dict[str, object]:
    name, gap = model["name"], model["difference_from_first"]
    low, high = model["interval"] or (None, None)
    gap_low, gap_high = gap["interval"] if gap else (None, None)
    groups: dict[str, Mapping[str, object]] = {
        "pass@": model["pass_at_k"],
        "category:": model["categories"],
        "zeroed:": model["zeroed_by_cause"],
        "unscored:": model["unscored_by_cause"],
        "stop:": model["stop_reasons"],
        "mean_": model["means"],
    }
    return {
        "name": name,
        "step": model["step"],
        "mean_score": model["mean_score"],
        "low": low,
        "high": high,
        "scored": model["scored"],
        "unscored": model["unscored"],
        "mean_score_of_listed": model["mean_score_of_listed"],
        "difference": gap["mean"] if gap else None,
        "difference_low": gap_low,
        "difference_high": gap_high,
        "p_corrected": gap["p_corrected"] if gap else None,
        "real": gap["real"] if gap else None,
        **{prefix + key: value for prefix, group in groups.items() for key, value in group.items()},
    }
