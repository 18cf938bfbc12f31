"""A command's `--output`: held by one process, and resumed only under the terms it was begun on."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from sparring.errors import InputError
from sparring.storage.disk import check_writable
from sparring.storage.files import PARTIAL, read_json, write_json
from sparring.storage.locks import held_folder
from sparring.storage.upgrade import Kind, Record

HARMLESS = (PARTIAL, "lost+found", ".DS_Store")  # how names end that leave a folder unused

Terms = Mapping[str, object]
"""What all the work in one folder has in common, as plain JSON values."""


class Purpose(NamedTuple):
    name: str  # for people
    record: str  # the file that marks such a folder, and holds its `terms`
    kind: Kind  # of that file
    tables: tuple[str, ...] = ()  # its other keys, which begin empty and grow
    inherits: tuple[str, ...] = ()  # what the folder may hold before it is begun


REPLIES = Purpose("store of replies", "replies.json", Kind.REPLIES)
TOURNAMENT = Purpose(
    "tournament",
    "tournament.json",
    Kind.TOURNAMENT,
    tables=("players", "code"),
    inherits=(REPLIES.record, "replies"),
)
EXPERIMENT = Purpose("experiment", "experiment.json", Kind.EXPERIMENT, tables=("variants", "code"))
PURPOSES = (TOURNAMENT, EXPERIMENT, REPLIES)


class ResumableFolder:
    def __init__(self, path: Path, purpose: Purpose) -> None:
        self.path = path
        self.record_path = path / purpose.record
        self._purpose = purpose

    def is_begun(self) -> bool:
        return self.record_path.is_file()

    def record(self) -> Record:
        """Its `terms` and its purpose's tables. All are empty until it is begun."""
        keys = ("terms", *self._purpose.tables)
        if not self.is_begun():
            return {key: {} for key in keys}
        record = read_json(self.record_path, *keys, kind=self._purpose.kind)
        for key in keys:
            if not isinstance(record[key], dict):
                raise InputError(f"{self.record_path} is damaged: its {key} are not a JSON object")
        return record

    def update(self, record: Record) -> None:
        """The caller holds the folder."""
        write_json(self.record_path, record)

    def check(self, terms: Terms) -> None:
        """Refuse a folder that is read-only, somebody else's, or begun under other terms."""
        check_writable(self.path)
        if not self.is_begun():
            self._check_unused()
            return
        stored = self.record()["terms"]
        for key, asked in terms.items():
            if (had := stored.get(key)) != asked:
                raise InputError(
                    f"{self.path} was begun with {key} = {had}, not {asked}; "
                    "give the same, or choose another --output"
                )

    @contextlib.contextmanager
    def held(self, terms: Terms) -> Iterator[None]:
        """Checked, begun if it is new, and for this process alone."""
        self.check(terms)
        busy = f"another command is writing in {self.path}; wait for it, or choose another --output"
        with held_folder(self.path, busy):
            self.check(terms)  # another process may have begun it in between
            if not self.is_begun():
                self.update(self.record() | {"terms": dict(terms)})
            yield

    def _check_unused(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file; --output takes a folder")
        for entry in self.path.glob("*"):
            if entry.name not in self._purpose.inherits and not entry.name.endswith(HARMLESS):
                raise InputError(
                    f"{self.path} holds other files but no {self._purpose.name}; "
                    "choose another --output"
                )
