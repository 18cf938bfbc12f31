"""`sparring import`."""

import json
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from sparring.errors import counted
from sparring.runs.folder import RunFolder
from sparring.runtime.progress_bar import progress_bar
from sparring.xiangqi.importing import NOTES, import_games


def run_import(
    paths: Sequence[Path],
    run: Path,
    skip_bad: bool,
    as_json: bool,
    ranks: str | None = None,
    encoding: str | None = None,
) -> None:
    folder = RunFolder(run)
    with progress_bar("files read") as on_progress:
        done = import_games(
            paths, folder, on_progress, skip_bad=skip_bad, ranks=ranks, encoding=encoding
        )
    for refusal in done.refusals:
        print(f"skipped {refusal}", file=sys.stderr)
    for warning in done.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    notes, total = done.notes, folder.imports.total("samples")
    if as_json:
        counts = {"games": done.games, "samples": done.samples, "total_samples": total}
        lists = {"skipped": done.refusals, "warnings": done.warnings}
        print(json.dumps({"run": str(run), "files": done.files} | lists | counts | notes))
        return
    added = f"{counted(done.games, 'game')} and {counted(done.samples, 'position')}"
    print(f"added {added} to {run}, which now has {counted(total, 'imported position')}")
    for note, count in (+notes).items():
        print(f"  {counted(count, 'file' if note == 'other_files' else 'game')}: {NOTES[note]}")
    if folder.is_held():
        print("It is being trained now, and will learn from them when it next starts.")
    elif done.games:
        preset = (folder.holds_run() and folder.stored()[1].preset) or "xiangqi"
        print(f"Next: sparring train {preset} --run {shlex.quote(str(run))}", end="")
        print("   (with --selfplay 0 to learn from them alone)")
