"""A tournament's folder: what was played under which conditions, and by exactly whom."""

import contextlib
import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from sparring.errors import InputError, NotFoundError, printable
from sparring.matches.records import GameRecord
from sparring.matches.store import Names, Store
from sparring.matches.tables import write_games, write_judged, write_tables
from sparring.players.llm import replies
from sparring.players.specs import ModelSpec, PlayerSpec
from sparring.runs.model_file import StoredModel, read_model
from sparring.runs.plugins import game_code
from sparring.storage.files import (
    append_line,
    check_unused,
    check_writable,
    disk_watched,
    locked,
    read_json,
    write_json,
    write_whole,
)
from sparring.storage.upgrade import Kind, upgrade
from sparring.v1.results_pb2 import JudgedMove, TournamentResult

RECORD, GAMES = "tournament.json", "games.jsonl"
MAX_GAMES = 10_000_000  # of one pairing


class FolderStore(Store):
    def __init__(self, path: Path, *, keeps_texts: bool = True) -> None:
        super().__init__(keeps_texts=keeps_texts)
        self.path = path
        self.replies = path / replies.FOLDER
        self.has_readers = True
        # For each of a pairing's lines: the number of its first game, and where the line begins.
        self._lines: defaultdict[Names, list[tuple[int, int]]] = defaultdict(list)

    def holds_tournament(self) -> bool:
        return (self.path / RECORD).is_file()

    def conditions(self) -> dict[str, Any]:
        return dict(self._record()["conditions"])

    def spelled_as_before(self, spec: str) -> str:
        """A shell completes `runs/a` to `runs/a/`, which must not make it a new player."""
        known = self._record()["players"] if self.holds_tournament() else {}
        paths = [name.partition(":")[0] for name in known if self._copy_of(name).exists()]
        path, colon, rest = spec.partition(":")
        alike = (earlier for earlier in paths if earlier.rstrip("/") == path.rstrip("/"))
        return spec if path in paths else next(alike, path) + colon + rest

    def model_finder(
        self, find_model: Callable[[str], StoredModel], tell: Callable[[str], None]
    ) -> Callable[[str], StoredModel]:
        """One that keeps to the version which has played here, though its run has trained on."""

        def find(name: str) -> StoredModel:
            if not (copy := self._copy_of(name)).exists() or name not in self._record()["players"]:
                return find_model(name)
            played = read_model(copy)
            with contextlib.suppress(NotFoundError):
                if (now := find_model(name)).run_id != played.run_id:
                    return now
                if now.version != played.version:
                    tell(
                        f"{name} is now version {now.version}, but stays version {played.version} "
                        "here, as in the games that it has played"
                    )
                elif now.digest() != played.digest():
                    return now
            return played

        return find

    def check(self, conditions: Mapping[str, object], players: Sequence[PlayerSpec]) -> None:
        check_writable(self.path)
        if not self.holds_tournament():
            check_unused(self.path, "tournament", besides=(replies.FOLDER, replies.RECORD))
            return
        record = self._record()
        for key, asked in conditions.items():
            if (had := record["conditions"].get(key)) != asked:
                raise InputError(
                    f"{self.path} was played with {key} = {had}, not {asked}; "
                    "give the same, or choose another --output"
                )
        for player in players:
            if (had := record["players"].get(player.name)) not in (None, player.identity()):
                raise InputError(
                    f"in {self.path}, {player.name} was {had}, and it is now {player.identity()}; "
                    "give it another name, or choose another --output"
                )
            for plugin, digest in _code(conditions, player).items():
                if record["code"].get(player.name, {}).get(plugin, digest) != digest:
                    raise InputError(
                        f"the code of {plugin} has changed since {player.name} played with it "
                        f"in {self.path}; restore it, or choose another --output"
                    )

    @contextlib.contextmanager
    def held(
        self, conditions: Mapping[str, object], players: Sequence[PlayerSpec]
    ) -> Iterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        busy = f"another tournament is being played in {self.path}; choose another --output"
        with disk_watched(self.path), locked(self.path, busy):
            self.check(conditions, players)
            self._enrol(conditions, players)
            self.read_games()
            yield

    def add(self, names: Names, records: Sequence[GameRecord]) -> None:
        line = {"a": names[0], "b": names[1], "games": [_stored(record) for record in records]}
        self._note(names, records, append_line(self.path / GAMES, line))

    def texts(self, names: Names) -> Iterator[tuple[int, str]]:
        """They are read a line at a time, since a pairing may have millions."""
        given = bytearray()
        for _, offset in sorted(self._lines[names]):
            with (self.path / GAMES).open("rb") as file:
                file.seek(offset)
                line = upgrade(Kind.GAMES, json.loads(file.readline()), self.path / GAMES)
            for game in line["games"]:
                number = game["number"]
                given.extend(bytes(max(number + 1 - len(given), 0)))
                if not given[number]:
                    given[number] = True
                    yield number, game.get("text", "")

    def publish(self, result: TournamentResult, record_format: str, texts: Iterable[str]) -> None:
        write_tables(self.path, result)
        if self.keeps_texts and record_format:
            write_games(self.path, record_format, iter(texts))

    def publish_judged(self, result: TournamentResult, moves: Iterable[JudgedMove]) -> None:
        write_judged(self.path, result.judge, moves)
        write_tables(self.path, result)

    def read_games(self) -> None:
        with contextlib.suppress(FileNotFoundError), (path := self.path / GAMES).open("rb") as file:
            for number, text in enumerate(file, start=1):
                try:
                    line = json.loads(text)
                except ValueError:
                    continue  # a crash tore it, so its games are played again
                try:
                    line = upgrade(Kind.GAMES, line, f"{path}, line {number}")
                    if records := [_restored(game) for game in line["games"]]:
                        self._note((line["a"], line["b"]), records, file.tell() - len(text))
                except (AttributeError, KeyError, TypeError, ValueError):
                    raise InputError(f"{path} is damaged at line {number}; remove it") from None

    def _record(self) -> dict[str, Any]:
        return read_json(self.path / RECORD, "conditions", "players", "code", kind=Kind.TOURNAMENT)

    def _enrol(self, conditions: Mapping[str, object], players: Sequence[PlayerSpec]) -> None:
        if not self.holds_tournament():
            write_json(self.path / RECORD, {"conditions": conditions, "players": {}, "code": {}})
        record = self._record()
        for player in players:
            if code := _code(conditions, player):
                record["code"][player.name] = code
            if player.name in record["players"]:
                continue
            if isinstance(player, ModelSpec):
                copy = self._copy_of(player.name)
                copy.parent.mkdir(exist_ok=True)
                write_whole(copy, player.model.encode())
            record["players"][player.name] = player.identity()
        write_json(self.path / RECORD, record)

    def _copy_of(self, name: str) -> Path:
        key = hashlib.sha256(printable(name).encode()).hexdigest()[:16]
        return self.path / "models" / f"{key}.safetensors"

    def _note(self, names: Names, records: Sequence[GameRecord], offset: int) -> None:
        self._lines[names].append((records[0].number, offset))
        self.sheets[names].add(records)


def _code(conditions: Mapping[str, object], player: PlayerSpec) -> dict[str, str]:
    return {**game_code(str(conditions["game"])), **player.code()}


def _stored(record: GameRecord) -> dict[str, object]:
    """Less what is empty, which in poker is nearly all."""
    empty = GameRecord._field_defaults
    fields = zip(record._fields, record, strict=True)
    return {key: value for key, value in fields if key not in empty or value != empty[key]}


def _restored(game: Mapping[str, Any]) -> GameRecord:
    fields: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in game.items()}
    record = GameRecord(**fields)
    if not 0 <= record.number < MAX_GAMES:
        raise ValueError(record.number)
    return record
