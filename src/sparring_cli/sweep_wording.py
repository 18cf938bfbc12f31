"""A sweep's results, for a terminal."""

import itertools
import shutil
import textwrap
from collections import defaultdict
from collections.abc import Iterable
from typing import Final

from rich.cells import chop_cells, set_cell_size

from sparring.errors import counted
from sparring.sweep.against import Comparison
from sparring.sweep.models import ModelListing
from sparring.sweep.output import REPORTS
from sparring.sweep.preflight import PreflightResult
from sparring.sweep.report.compare import CheckpointComparison, Side, TaskComparison
from sparring.sweep.report.format import SweepReport
from sparring.sweep.report.tables import (
    ReportTable,
    cautions,
    difference_text,
    number,
    tables,
    verdict,
)
from sparring.sweep.tasks.audit import Audit

SHOWN_PROBLEMS, SHOWN_TASKS = 10, 20
AUDIT_COLUMNS: Final = (
    "expected",
    "complete",
    "setup_failed",
    "missing",
    "damaged",
    "outdated",
    "without_fingerprint",
)


def printable(text: str) -> str:
    """Tasks and models do not get to send a terminal its control codes."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def show_report(report: SweepReport, *, written: bool = True) -> None:
    lines = [line for table in tables(report) for line in _table_lines(table)]
    lines += [*cautions(report), "", verdict(report)]
    for name, why in report.get("failures", {}).items():
        lines.append(f"{name} did not finish: {why.splitlines()[0]}")
        lines.append("  Any scores above are of its samples on disk, earlier runs' too.")
    lines += [f"Skipped {why}" for why in report.get("skipped", {}).values()]
    causes = {cause for model in report["models"] for cause in model["unscored_by_cause"]}
    if "missing" in causes:
        lines.append("The sweep is unfinished. The command that began it resumes it.")
    elif "not_scored" in causes:
        lines.append("`sparring eval score` scores the samples that have not been.")
    if written:
        lines.append(f"Written to {report['output']}: {', '.join(REPORTS)}")
    _show(lines)


def show_checkpoints(result: ModelListing) -> None:
    rows = [[model["name"], model["path"]] for model in result["models"]]
    skipped = (f"Skipped {why}" for why in result["skipped"].values())
    _show(
        [*("  ".join(row) for row in rows), *skipped, f"Valid: {counted(len(rows), 'checkpoint')}."]
    )


def show_check(result: PreflightResult) -> None:
    tasks, models = result["tasks"], result["models"]
    broken = [(task["task_id"], task["problem"]) for task in tasks if task["problem"]]
    rewarded = (task for task in tasks if (task["floor"] or 0) > 0)
    free = [(t["task_id"], f"{number(t['floor'])} for doing nothing") for t in rewarded]
    free += [(t["task_id"], f"0 for doing nothing, by {t['zeroed']}") for t in tasks if t["zeroed"]]
    summary = (
        f"{len(tasks) - len(broken)} of {len(tasks)} tasks can be scored with the sandbox "
        f"{result['sandbox']}."
    )
    if broken:
        summary += " The other tasks would go unscored."
    if result["untried"]:
        summary += f" {counted(result['untried'], 'more row')} were read, and not tried."
    if models:
        summary += f" Valid: {counted(len(models), 'checkpoint')}."
    _show([*_grouped(free), *_grouped(broken), summary])


def _grouped(remarks: Iterable[tuple[str, str]]) -> list[str]:
    """One line for the tasks of which the same is said."""
    tasks = defaultdict[str, list[str]](list)
    for task, remark in remarks:
        tasks[remark].append(task)
    lines = []
    for remark, names in tasks.items():
        more = f" and {len(names) - SHOWN_PROBLEMS:,} more" if len(names) > SHOWN_PROBLEMS else ""
        lines.append(f"{', '.join(names[:SHOWN_PROBLEMS])}{more}: {remark}")
    return lines


def show_comparison(result: Comparison) -> None:
    lines = [f"{result['task_id']}, with the tokenizer of {result['model']}"]
    if not (found := result["difference"]):
        lines += [f"The same as in training: {', '.join(result['compared'])}."]
        lines += [f"Not compared: {part}." for part in result["not_compared"]]
    elif found["position"] is None:
        counts = (
            f"{found['training']['tokens']:,} tokens in training, and {found['sweep']['tokens']:,}"
        )
        lines += [f"{found['part'].capitalize()} had {counts} here.", found["advice"]]
    else:
        lines += [f"{found['part'].capitalize()} first differs at token {found['position']:,}."]
        lines += [f"  after     {found['before']!r}"]
        for name, side in (("training", found["training"]), ("here", found["sweep"])):
            token = "its end" if side["token_id"] is None else f"id {side['token_id']}"
            lines += [f"  {name:<8}  {side['text']!r}  ({token}; {side['tokens']:,} tokens in all)"]
        lines += [found["advice"]]
    _show(lines)


def show_wins(result: CheckpointComparison) -> None:
    a, b, tasks = result["a"], result["b"], result["tasks"]
    if shown := result.get("shown"):
        return _show(_side_by_side(a, b, shown))
    lines = []
    for verb, listed in (("wins", tasks["won"]), ("loses", tasks["lost"])):
        rows = [
            [row["task"], row["category"], number(row["a"]["score"]), number(row["b"]["score"])]
            for row in listed[:SHOWN_TASKS]
        ]
        title = f"{a} {verb} {counted(len(listed), 'task')}"
        if len(listed) > SHOWN_TASKS:
            title += f"; --json lists them all, and these are the first {SHOWN_TASKS}"
        if rows:
            lines += _table_lines(ReportTable(title, ["task", "category", a, b], rows))
    counts = f"{len(tasks['won'])} won, {len(tasks['lost'])} lost and {tasks['tied']} tied"
    lines.append(f"{a} against {b}: {difference_text(result['difference'])}, with {counts}.")
    return _show([*lines, "--task ID shows a task's two episodes side by side."])


def _side_by_side(a: str, b: str, shown: TaskComparison) -> list[str]:
    """Message by message, so that the two stay level."""
    width = max((shutil.get_terminal_size().columns - 3) // 2, 20)

    def blocks(name: str, side: Side) -> list[list[str]]:
        texts = [f"{name}, sample {side['sample']}; mean {number(side['score'])}"]
        texts += [f"[{m.get('role')}]\n{m.get('content')}" for m in side.get("messages", [])]
        return [_wrapped(text, width) for text in texts]

    lines = [shown["task"]]
    pairs = itertools.zip_longest(blocks(a, shown["a"]), blocks(b, shown["b"]), fillvalue=[""])
    for ours, theirs in pairs:
        for left, right in itertools.zip_longest([*ours, ""], theirs, fillvalue=""):
            lines.append(f"{set_cell_size(left, width)} | {right}".rstrip())
    return lines


def _wrapped(text: str, width: int) -> list[str]:
    """By cells, since a Chinese character takes two."""
    lines = printable(text.expandtabs()).split("\n")
    pieces = (piece for line in lines for piece in textwrap.wrap(line, width) or [""])
    return [part for piece in pieces for part in chop_cells(piece, width) or [""]]


def show_audit(result: Audit) -> None:
    rows = [
        [model["name"], *(str(model[key]) for key in AUDIT_COLUMNS)] for model in result["models"]
    ]
    lines = _table_lines(ReportTable("Samples", ["checkpoint", *AUDIT_COLUMNS], rows))
    for model in result["models"]:
        for problem in model["problems"][:SHOWN_PROBLEMS]:
            said = f"{model['name']}/{problem['sample']}: {problem['state']}: {problem['why']}"
            lines.append(said.removesuffix(": "))
    lines += [f"Skipped {why}" for why in result["skipped"].values()]
    ending = "Complete." if result["complete"] else "Incomplete: `sparring eval run` does the rest."
    _show([*lines, ending])


def _table_lines(table: ReportTable) -> list[str]:
    rows = [table.header, *table.rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows
    ]
    return [table.title, *(f"  {line}" for line in lines), ""]


def _show(lines: list[str]) -> None:
    print(printable("\n".join(lines)))
