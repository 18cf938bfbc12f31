"""`sparring import`."""

import json
import math
import shlex
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from sparring.errors import InputError, NotFoundError, counted
from sparring.games.xiangqi.lessons import Lesson, lesson_of
from sparring.games.xiangqi.records.ccz_arrays import DataSet, is_data_set
from sparring.games.xiangqi.records.ccz_games import Games
from sparring.games.xiangqi.records.reading import SUFFIXES, check_ranks, stream_records
from sparring.runs.folder import RunFolder
from sparring_cli.progress_bar import progress_bar

NOTES = {
    "repaired": "repaired, since ChineseChessZero had stored one board in all their rows",
    "mirrored": "mirrored copies left out, since training reflects positions by itself",
    "ambiguous": "left out, since more than one line of play fits their rows",
    "left_out": "refused, and left out",
    "already_there": "already there",
    "without_moves": "without moves",
    "without_result": "without a result, and so valued by the pieces on the board",
    "other_files": "passed over, for want of a record's suffix; name one to have it read",
}


def run_import(
    paths: Sequence[Path], run: Path, skip_bad: bool, as_json: bool, ranks: str | None = None
) -> None:
    check_ranks(ranks)
    folder, reader = RunFolder(run), _Reader(skip_bad, ranks)
    notes, refusals = reader.notes, reader.refusals
    folder.check_takes_imports()
    sources = list(dict.fromkeys(source for path in paths for source in _sources(path, notes)))
    with folder.imports.adding() as batch, progress_bar("files read") as show:

        def on_progress(share: float) -> None:
            show((len(batch.sources) + share) / len(sources))

        for source in sources:
            before = batch.games
            on_progress(0)
            for lesson in reader.lessons(source, on_progress):
                if batch.add(lesson.digest(), lesson._asdict()):
                    notes["without_result"] += math.isnan(lesson.values[0])
            batch.sources.append({"name": source.name, "games": batch.games - before})
        if refusals and not (skip_bad and reader.has_read):
            hint = "; --skip-bad leaves out only what is refused" * (not skip_bad)
            raise InputError("\n".join([*refusals, f"nothing was added{hint}"]))
    for refusal in refusals:
        print(f"skipped {refusal}", file=sys.stderr)
    for warning in reader.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    notes["already_there"], total = batch.repeats, folder.imports.total("samples")
    if as_json:
        counts = {"games": batch.games, "samples": batch.samples, "total_samples": total}
        lists = {"skipped": refusals, "warnings": reader.warnings}
        print(json.dumps({"run": str(run), "files": len(sources)} | lists | counts | notes))
        return
    added = f"{counted(batch.games, 'game')} and {counted(batch.samples, 'position')}"
    print(f"added {added} to {run}, which now has {counted(total, 'imported position')}")
    for note, count in (+notes).items():
        print(f"  {counted(count, 'file' if note == 'other_files' else 'game')}: {NOTES[note]}")
    if folder.is_held():
        print("It is being trained now, and will learn from them when it next starts.")
    elif batch.games:
        preset = (folder.holds_run() and folder.stored()[1].preset) or "xiangqi"
        print(f"Next: sparring train {preset} --run {shlex.quote(str(run))}", end="")
        print("   (with --selfplay 0 to learn from them alone)")


def _sources(path: Path, notes: Counter[str]) -> list[Path]:
    if not path.exists():
        raise NotFoundError(f"there is no file or folder {path}")
    files = [path]
    if path.is_dir():
        inside = [f for f in sorted(path.rglob("*")) if f.is_file() and f.name[0] != "."]
        files = [file for file in inside if file.suffix.lower() in SUFFIXES or is_data_set(file)]
        notes["other_files"] += len(inside) - len(files)
    if not files:
        raise InputError(
            f"{path} holds no {', '.join(SUFFIXES)} file and no data set; "
            "name other files, as in *.txt, to have them read"
        )
    return [file.parent if file.suffix.lower() == ".npy" else file for file in files]


class _Reader:
    """Turns sources into lessons, and keeps account of what it leaves out."""

    def __init__(self, skip_bad: bool, ranks: str | None) -> None:
        self.notes = Counter(dict.fromkeys(NOTES, 0))
        self.refusals: list[str] = []
        self.warnings: list[str] = []
        self.has_read = False
        self._skip_bad, self._ranks = skip_bad, ranks

    def lessons(self, source: Path, on_progress: Callable[[float], None]) -> Iterator[Lesson]:
        """A data set that fails part of the way ends the import."""
        if source.is_dir() or is_data_set(source):
            try:
                yield from (games := Games(DataSet(source)))
            except InputError as error:
                raise InputError(f"{source}: {error}") from None
            self.notes.update(games.notes)
            self.has_read = True
            return
        try:
            yield from self._games(source, on_progress)
        except InputError as error:
            self.refusals.append(str(error))

    def _games(self, file: Path, on_progress: Callable[[float], None]) -> Iterator[Lesson]:
        size = file.stat().st_size or math.inf
        games = stream_records(file, self._ranks, lambda done: on_progress(done / size))
        for number, found in enumerate(games, start=1):
            if isinstance(found, InputError):
                if not self._skip_bad:
                    raise found
                self.refusals.append(str(found))
                self.notes["left_out"] += 1
                continue
            self.has_read = True
            self.warnings += [f"{file}, game {number}: {warning}" for warning in found.warnings]
            if found.moves:
                yield lesson_of(found)
            else:
                self.notes["without_moves"] += 1
