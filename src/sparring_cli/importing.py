"""`sparring import`."""

import json
import math
import shlex
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from sparring.errors import InputError, NotFoundError, counted
from sparring.games.xiangqi.lessons import Lesson, lesson_of
from sparring.games.xiangqi.records.ccz_arrays import DataSet, is_data_set
from sparring.games.xiangqi.records.ccz_games import Games
from sparring.games.xiangqi.records.reading import SUFFIXES, read_records
from sparring.runs.folder import RunFolder
from sparring_cli.progress_bar import progress_bar

NOTES = {
    "repaired": "repaired, since ChineseChessZero had stored one board in all their rows",
    "mirrored": "mirrored copies left out, since training reflects positions by itself",
    "ambiguous": "left out, since more than one line of play fits their rows",
    "already_there": "already there",
    "without_moves": "without moves",
    "without_result": "without a result, and so valued by the pieces on the board",
    "other_files": "passed over, as not .pgn, .xqf, .cbr or a data set; name one to have it read",
}


def run_import(paths: Sequence[Path], run: Path, skip_bad: bool, as_json: bool) -> None:
    folder, notes, refusals = RunFolder(run), Counter(dict.fromkeys(NOTES, 0)), list[str]()
    folder.check_takes_imports()
    sources = list(dict.fromkeys(source for path in paths for source in _sources(path, notes)))
    with folder.imports.adding() as batch, progress_bar("files read") as heed:
        for number, source in enumerate(sources):
            before = batch.games
            for lesson in _lessons(source, notes, refusals):
                heed(number / len(sources))
                if batch.add(lesson.digest(), lesson._asdict()):
                    notes["without_result"] += math.isnan(lesson.values[0])
            batch.sources.append({"name": source.name, "games": batch.games - before})
        if refusals and (not skip_bad or len(refusals) == len(sources)):
            hint = "; --skip-bad takes the other files" * (len(refusals) < len(sources))
            raise InputError("\n".join([*refusals, f"nothing was added{hint}"]))
    for refusal in refusals:
        print(f"skipped {refusal}", file=sys.stderr)
    notes["already_there"], total = batch.repeats, folder.imports.total("samples")
    if as_json:
        counts = {"games": batch.games, "samples": batch.samples, "total_samples": total}
        print(
            json.dumps(
                {"run": str(run), "files": len(sources), "skipped": refusals} | counts | notes
            )
        )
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
        raise InputError(f"{path} holds no {', '.join(SUFFIXES)} file and no data set")
    return [file.parent if file.suffix.lower() == ".npy" else file for file in files]


def _lessons(source: Path, notes: Counter[str], refusals: list[str]) -> Iterator[Lesson]:
    """A record file is refused whole. A data set that fails part of the way ends the import."""
    if source.is_dir() or is_data_set(source):
        try:
            yield from (games := Games(DataSet(source)))
        except InputError as error:
            raise InputError(f"{source}: {error}") from None
        notes.update(games.notes)
        return
    try:
        records = read_records(source)
    except InputError as error:
        refusals.append(str(error))
        return
    notes["without_moves"] += sum(not record.moves for record in records)
    yield from (lesson_of(record) for record in records if record.moves)
