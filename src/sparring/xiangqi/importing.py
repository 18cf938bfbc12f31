"""Adds files of Xiangqi games to a run."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from sparring.errors import InputError, NotFoundError
from sparring.runs.folder import RunFolder
from sparring.runtime.progress import ProgressCallback
from sparring.xiangqi.records.ccz_arrays import DataSet, is_data_set
from sparring.xiangqi.records.ccz_games import Games
from sparring.xiangqi.records.reading import (
    SUFFIXES,
    check_options,
    stream_records,
    suffix_of,
)
from sparring.xiangqi.records.samples import GameSamples, samples_of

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


class ImportResult(NamedTuple):
    files: int
    games: int  # that were added
    samples: int
    notes: Counter[str]  # games or files, by key of NOTES
    refusals: list[str]
    warnings: list[str]


def import_games(
    paths: Sequence[Path],
    folder: RunFolder,
    show: ProgressCallback,
    *,
    skip_bad: bool,
    ranks: str | None,
    encoding: str | None,
) -> ImportResult:
    """Without `skip_bad`, one refused game adds nothing at all."""
    check_options(ranks, encoding)
    reader = _Reader(skip_bad, ranks, encoding)
    notes, refusals = reader.notes, reader.refusals
    folder.check_takes_imports()
    sources = list(dict.fromkeys(source for path in paths for source in _sources(path, notes)))
    with folder.imports.adding() as batch:

        def on_progress(share: float) -> None:
            show((len(batch.sources) + share) / len(sources))

        for source in sources:
            before = batch.games
            on_progress(0)
            for game_samples in reader.read(source, on_progress):
                if batch.add(game_samples.digest(), game_samples._asdict()):
                    notes["without_result"] += math.isnan(game_samples.values[0])
            batch.sources.append({"name": source.name, "games": batch.games - before})
        if refusals and not (skip_bad and reader.has_read):
            hint = "; --skip-bad leaves out only what is refused" * (not skip_bad)
            raise InputError("\n".join([*refusals, f"nothing was added{hint}"]))
    notes["already_there"] = batch.repeats
    return ImportResult(len(sources), batch.games, batch.samples, notes, refusals, reader.warnings)


def _sources(path: Path, notes: Counter[str]) -> list[Path]:
    if not path.exists():
        raise NotFoundError(f"there is no file or folder {path}")
    files = [path]
    if path.is_dir():
        inside = [f for f in sorted(path.rglob("*")) if f.is_file() and f.name[0] != "."]
        files = [file for file in inside if suffix_of(file) in SUFFIXES or is_data_set(file)]
        notes["other_files"] += len(inside) - len(files)
    if not files:
        raise InputError(
            f"{path} holds no {', '.join(SUFFIXES)} file and no data set; "
            "name other files, as in *.txt, to have them read"
        )
    return [file.parent if file.suffix.lower() == ".npy" else file for file in files]


class _Reader:
    """Turns sources into samples, and keeps account of what it leaves out."""

    def __init__(self, skip_bad: bool, ranks: str | None, encoding: str | None) -> None:
        self.notes = Counter(dict.fromkeys(NOTES, 0))
        self.refusals: list[str] = []
        self.warnings: list[str] = []
        self.has_read = False
        self._skip_bad, self._ranks, self._encoding = skip_bad, ranks, encoding

    def read(self, source: Path, on_progress: Callable[[float], None]) -> Iterator[GameSamples]:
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

    def _games(self, file: Path, on_progress: Callable[[float], None]) -> Iterator[GameSamples]:
        size = file.stat().st_size or math.inf
        games = stream_records(
            file, self._ranks, lambda done: on_progress(min(done / size, 1)), self._encoding
        )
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
                yield samples_of(found)
            else:
                self.notes["without_moves"] += 1
