"""A tournament's folder: what was played under which conditions, and by exactly whom."""

import contextlib
import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sparring.errors import InputError, NotFoundError, printable
from sparring.matches.judgement import Judgement
from sparring.matches.records import GameRecord, Names
from sparring.matches.store import Store
from sparring.matches.tables import read_judgement, write_games, write_judgement, write_tables
from sparring.players.llm import replies
from sparring.players.specs import ModelSpec, PlayerSpec
from sparring.runs.model_file import StoredModel, read_model
from sparring.runs.plugins import game_code
from sparring.storage.files import write_whole
from sparring.storage.ledger import MALFORMED, Ledger
from sparring.storage.resumable_folder import TOURNAMENT, ResumableFolder, Terms
from sparring.storage.upgrade import Kind, Record
from sparring.v1.results_pb2 import TournamentResult

RECORD, GAMES = TOURNAMENT.record, "games.jsonl"
MAX_GAMES = 10_000_000  # of one pairing


class _Line(NamedTuple):
    """Of the ledger: the games of one batch."""

    names: Names
    records: Sequence[GameRecord]


class FolderStore(Store):
    def __init__(self, path: Path, *, keeps_texts: bool = True) -> None:
        super().__init__(keeps_texts=keeps_texts)
        self.path = path
        self.replies = path / replies.FOLDER
        self.has_readers = True
        self._folder = ResumableFolder(path, TOURNAMENT)
        self._ledger = Ledger(path / GAMES, Kind.GAMES, _parsed)
        # For each of a pairing's lines: the number of its first game, and the line's offset.
        self._places: defaultdict[Names, list[tuple[int, int]]] = defaultdict(list)

    def conditions(self) -> dict[str, Any]:
        return dict(self._folder.record()["terms"])

    def spelled_as_before(self, spec: str) -> str:
        """A shell completes `runs/a` to `runs/a/`, which must not make it a new player."""
        known = self._folder.record()["players"]
        paths = [name.partition(":")[0] for name in known if self._copy_of(name).exists()]
        path, colon, rest = spec.partition(":")
        alike = (earlier for earlier in paths if earlier.rstrip("/") == path.rstrip("/"))
        return spec if path in paths else next(alike, path) + colon + rest

    def model_finder(
        self, find_model: Callable[[str], StoredModel], tell: Callable[[str], None]
    ) -> Callable[[str], StoredModel]:
        """One that keeps to the version which has played here, though its run has trained on."""

        def find(name: str) -> StoredModel:
            copy = self._copy_of(name)
            if not copy.exists() or name not in self._folder.record()["players"]:
                return find_model(name)
            played = read_model(copy)
            with contextlib.suppress(NotFoundError):
                now = find_model(name)
                if now.run_id != played.run_id:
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

    def check(self, conditions: Terms, players: Sequence[PlayerSpec]) -> None:
        self._folder.check(conditions)
        record = self._folder.record()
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
    def held(self, conditions: Terms, players: Sequence[PlayerSpec]) -> Iterator[None]:
        with self._folder.held(conditions):
            self.check(conditions, players)
            self._enrol(conditions, players)
            self.read_games()
            self.judgement = read_judgement(self.path)
            yield

    def add(self, names: Names, records: Sequence[GameRecord]) -> None:
        line = {"a": names[0], "b": names[1], "games": [_stored(record) for record in records]}
        self._note(self._ledger.append(line), _Line(names, records))

    def texts(self, names: Names) -> Iterator[tuple[int, str]]:
        """They are read a line at a time, since a pairing may have millions."""
        lines = Ledger(self._ledger.path, Kind.GAMES, _texts)
        given = bytearray()
        for _, offset in sorted(self._places[names]):
            for number, text in lines.at(offset):
                given.extend(bytes(max(number + 1 - len(given), 0)))
                if not given[number]:
                    given[number] = True
                    yield number, text

    def publish(self, result: TournamentResult, record_format: str, texts: Iterable[str]) -> None:
        self._ledger.sync()  # no table may tell of a game that a power cut could still take
        write_tables(self.path, result)
        if self.keeps_texts and record_format:
            write_games(self.path, record_format, iter(texts))

    def publish_judged(self, result: TournamentResult, judgement: Judgement) -> None:
        write_judgement(self.path, judgement)
        write_tables(self.path, result)

    def read_games(self) -> None:
        for offset, line in self._ledger.with_offsets():
            try:
                if line.records:
                    self._note(offset, line)
            except MALFORMED:  # such as a result that is no number
                raise self._ledger.damaged(offset) from None

    def _enrol(self, conditions: Terms, players: Sequence[PlayerSpec]) -> None:
        record = self._folder.record()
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
        self._folder.update(record)

    def _copy_of(self, name: str) -> Path:
        key = hashlib.sha256(printable(name).encode()).hexdigest()[:16]
        return self.path / "models" / f"{key}.safetensors"

    def _note(self, offset: int, line: _Line) -> None:
        self._places[line.names].append((line.records[0].number, offset))
        self.sheets[line.names].add(line.records)


def _code(conditions: Terms, player: PlayerSpec) -> dict[str, str]:
    return {**game_code(str(conditions["game"])), **player.code()}


def _stored(record: GameRecord) -> dict[str, object]:
    """Less what is empty, which in poker is nearly all."""
    empty = GameRecord._field_defaults
    fields = zip(record._fields, record, strict=True)
    return {key: value for key, value in fields if key not in empty or value != empty[key]}


def _parsed(line: Record) -> _Line:
    return _Line((line["a"], line["b"]), [_restored(game) for game in line["games"]])


def _texts(line: Record) -> list[tuple[int, str]]:
    return [(game["number"], game.get("text", "")) for game in line["games"]]


def _restored(game: Mapping[str, Any]) -> GameRecord:
    fields: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in game.items()}
    record = GameRecord(**fields)
    if not 0 <= record.number < MAX_GAMES:
        raise ValueError(record.number)
    return record
