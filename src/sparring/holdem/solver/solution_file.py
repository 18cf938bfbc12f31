"""A solution on disk: a zip of one JSON record and the solver's raw tables.

The tables are in parts, one for each card that follows the first street, so that a decision can be
shown from one part alone. Each has its own CRC, which is checked whenever it is read.
"""

import contextlib
import dataclasses
import json
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field, TypeAdapter

from sparring.errors import InputError
from sparring.holdem.solver.solver import Solver
from sparring.holdem.solver.spot import Spot
from sparring.holdem.solver.street import as_numbers
from sparring.kernels.arrays import Array
from sparring.kernels.lanes import LARGEST_HALF
from sparring.storage.disk import disk_watched
from sparring.storage.files import written_whole
from sparring.storage.upgrade import FORMAT, Kind, upgrade

SUFFIX, RECORD = ".solution", "solution.json"
MOST_RECORD_BYTES = 2**25
MOST_BYTES_CHECKED_AT_ONCE = 400e6  # more would take too long, so it is checked as it is used
NUMBERS_AT_ONCE = 2**18
TABLES = ("sums", "regrets")
# What zipfile raises, by which of its fields is damaged.
DAMAGE = (zipfile.BadZipFile, EOFError, KeyError, OSError, RuntimeError, ValueError, OverflowError)


@dataclasses.dataclass(frozen=True)
class Figures:
    """In chips. Each player's value is what it wins, less half the starting pot."""

    value: float
    second_value: float
    exploitability: float
    iterations: Annotated[int, Field(ge=0)]


@dataclasses.dataclass(frozen=True)
class Record:
    spot: Spot
    digest: str
    target: float
    bits: Annotated[int, Field(ge=16, le=32, multiple_of=16)]
    figures: Figures


class _Part(NamedTuple):
    name: str
    numbers: Array  # a flat view of the solver's own
    branch: int | None  # the board after the trunk that it lies under


def write_solution(path: Path, record: Record, solver: Solver) -> None:
    """The solver must know its `leaf_totals`."""
    parts = [part for table in TABLES for part in _parts(solver, table)]
    parts += [_Part(f"leaves/{s}", own.ravel(), None) for s, own in solver.leaf_totals.items()]
    with (
        disk_watched(path.parent),
        written_whole(path) as file,
        zipfile.ZipFile(file, "w") as archive,
    ):
        stored = {"format": FORMAT, **dataclasses.asdict(record), "bits": solver.bits}
        archive.writestr(RECORD, json.dumps(stored))
        for part in parts:
            with archive.open(part.name, "w", force_zip64=True) as member:
                member.write(part.numbers.view(np.uint8).data)


class SolutionFile:
    """It stays open, so it is not changed by a later save under its name."""

    def __init__(self, path: Path) -> None:
        self.path, self._read = path, set[str]()
        if path.is_dir():
            raise InputError(f"{path} is a folder, not a solution")
        try:
            self._archive = zipfile.ZipFile(path)
        except (FileNotFoundError, PermissionError) as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from None
        except DAMAGE:
            raise InputError(f"{path} is cut short or damaged, or is not a solution") from None
        if RECORD not in self._archive.namelist():
            raise InputError(f"{path} is damaged, or is not a solution: it has no {RECORD}")
        with self._reading(RECORD):
            if any(member.compress_type for member in self._archive.infolist()):
                raise ValueError
            with self._archive.open(RECORD) as member:
                stored = {**json.loads(member.read(MOST_RECORD_BYTES))}
            current = upgrade(Kind.OTHER, stored, path)
            self.record = TypeAdapter(Record).validate_python(current)

    def check(self) -> None:
        """Every byte, unless the file is large."""
        members = self._archive.infolist()
        if sum(member.file_size for member in members) <= MOST_BYTES_CHECKED_AT_ONCE:
            for each in members:
                with self._reading(each.filename), self._archive.open(each) as member:
                    while member.read(NUMBERS_AT_ONCE):
                        pass

    def read_trunk(self, solver: Solver) -> None:
        solver.iterations = self.record.figures.iterations
        self.read_branch(solver, None)
        for seat in (0, 1) if len(solver.streets) > 1 else ():
            solver.leaf_totals[seat] = totals = np.zeros_like(solver.crew.desks[0].totals)
            self._read_part(_Part(f"leaves/{seat}", totals.ravel(), None), 32)

    def read_branch(self, solver: Solver, branch: int | None) -> None:
        """Enough to show the decisions under one board."""
        for part in _parts(solver, "sums"):
            if part.branch == branch:
                self._read_part(part, self.record.bits)

    def read_all(self, solver: Solver) -> None:
        for table in TABLES:
            for part in _parts(solver, table):
                self._read_part(part, self.record.bits)

    def _read_part(self, part: _Part, bits: int) -> None:
        """Once only. The solver's numbers may be of another width."""
        if part.name in self._read:
            return
        kind = np.dtype(f"<f{bits // 8}")
        with self._reading(part.name), self._archive.open(part.name) as member:
            if self._archive.getinfo(part.name).file_size != part.numbers.size * kind.itemsize:
                raise ValueError
            for start in range(0, part.numbers.size, NUMBERS_AT_ONCE):
                piece = np.frombuffer(member.read(NUMBERS_AT_ONCE * kind.itemsize), kind)
                if part.numbers.itemsize < kind.itemsize:
                    piece = piece.clip(-LARGEST_HALF, LARGEST_HALF)
                part.numbers[start : start + NUMBERS_AT_ONCE] = piece
        self._read.add(part.name)

    @contextlib.contextmanager
    def _reading(self, name: str) -> Iterator[None]:
        try:
            yield
        except (*DAMAGE, TypeError):
            raise InputError(
                f"{self.path} is damaged, in its part {name!r:.40}; restore it, or solve it again"
            ) from None


def _parts(solver: Solver, table: str) -> Iterator[_Part]:
    trunk, *later = solver.streets
    yield _Part(f"{table}/0", as_numbers(getattr(trunk, table)).ravel(), None)
    for branch in range(len(later[0].deals.chances) if later else 0):
        first, stop = branch, branch + 1
        for depth, street in enumerate(later, start=1):
            rows = getattr(street, table)[street.rows(first, stop)]
            yield _Part(f"{table}/{depth}/{branch}", as_numbers(rows).ravel(), branch)
            first, stop = street.deals.children[[first, stop]]
