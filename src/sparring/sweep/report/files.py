"""Writes the report into the output folder, as JSON, CSV and HTML."""

import csv
import io
from typing import Any

from sparring.llm.json_files import encoded
from sparring.runs.files import FORMAT, write_whole
from sparring.sweep.output import REPORTS, OutputFolder
from sparring.sweep.report.page import page
from sparring.sweep.report.summary import summarise
from sparring.sweep.report.tables import Report

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
PREFIXES = {
    "pass_at_k": "pass@",
    "categories": "category:",
    "unscored_by_cause": "unscored:",
    "stop_reasons": "stop:",
    "means": "mean_",
}


def make_report(output: OutputFolder) -> dict[str, Any]:
    return {"format": FORMAT} | summarise(output)


def write_report(output: OutputFolder) -> dict[str, Any]:
    report = make_report(output)
    texts = (_csv(report), page(report))
    contents = [encoded(report, indent=2), *(text.encode(errors="replace") for text in texts)]
    for name, data in zip(REPORTS, contents, strict=True):
        write_whole(output.path / name, data)
    return report


def _csv(report: Report) -> str:
    rows = [_row(model) | {"floor": report["floor"]["mean_score"]} for model in report["models"]]
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(key for row in rows for key in row)))
    writer.writeheader()
    writer.writerows(rows)
    return "\ufeff" + text.getvalue()  # without the mark, Excel misreads Chinese categories


def _row(model: Report) -> dict[str, Any]:
    name, gap = model["name"], model["difference_from_first"] or {}
    low, high = model["interval"] or (None, None)
    gap_low, gap_high = gap.get("interval") or (None, None)
    return {
        "name": "'" * name.startswith(FORMULA_STARTS) + name,
        **{key: model[key] for key in ("step", "mean_score")},
        **{"low": low, "high": high},
        **{key: model[key] for key in ("scored", "unscored", "mean_score_of_listed")},
        **{"difference": gap.get("mean"), "difference_low": gap_low, "difference_high": gap_high},
        **{"p_corrected": gap.get("p_corrected"), "real": gap.get("real")},
        **{prefix + k: v for key, prefix in PREFIXES.items() for k, v in model[key].items()},
    }
