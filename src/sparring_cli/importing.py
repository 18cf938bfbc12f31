"""`sparring import`."""

import json
import shlex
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
}


def run_import(paths: Sequence[Path], run: Path, as_json: bool) -> None:
    folder, notes = RunFolder(run), Counter(dict.fromkeys(NOTES, 0))
    folder.check_takes_imports()
    sources = list(dict.fromkeys(source for path in paths for source in _sources(path)))
    with folder.imports.adding() as batch, progress_bar("files read") as heed:
        for number, source in enumerate(sources):
            before = batch.games
            for lesson in _lessons(source, notes):
                heed(number / len(sources))
                batch.add(lesson.digest(), lesson._asdict())
            batch.sources.append({"name": source.name, "games": batch.games - before})
    notes["already_there"], total = batch.repeats, folder.imports.total("samples")
    if as_json:
        counts = {"games": batch.games, "samples": batch.samples, "total_samples": total}
        print(json.dumps({"run": str(run), "files": len(sources)} | counts | notes))
        return
    added = f"{counted(batch.games, 'game')} and {counted(batch.samples, 'position')}"
    print(f"added {added} to {run}, which now has {counted(total, 'imported position')}")
    for note, count in (+notes).items():
        print(f"  {counted(count, 'game')}: {NOTES[note]}")
    if folder.is_held():
        print("It is being trained now, and will learn from them when it next starts.")
    elif batch.games:
        preset = (folder.holds_run() and folder.stored()[1].preset) or "xiangqi"
        print(f"Next: sparring train {preset} --run {shlex.quote(str(run))}", end="")
        print("   (with --selfplay 0 to learn from them alone)")


def _sources(path: Path) -> list[Path]:
    if not path.exists():
        raise NotFoundError(f"there is no file or folder {path}")
    if path.suffix.lower() == ".npy":
        return [path.parent]
    if not path.is_dir() or is_data_set(path):
        return [path]
    inside = (f for f in sorted(path.rglob("*")) if f.is_file() and not f.name.startswith("._"))
    found = [
        file.parent if file.name == "states.npy" else file
        for file in inside
        if file.suffix.lower() in SUFFIXES or file.name == "states.npy"
    ]
    if not found:
        raise InputError(f"{path} holds no {', '.join(SUFFIXES)} file and no states.npy")
    return found


def _lessons(source: Path, notes: Counter[str]) -> Iterator[Lesson]:
    if source.is_dir() or is_data_set(source):
        try:
            yield from (games := Games(DataSet(source)))
        except InputError as error:
            raise InputError(f"{source}: {error}") from None
        notes.update(games.notes)
        return
    for record in read_records(source):
        if not record.moves:
            notes["without_moves"] += 1
            continue
        notes["without_result"] += record.result == record.declared_result == "*"
        yield lesson_of(record)
