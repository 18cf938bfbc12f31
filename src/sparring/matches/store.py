"""Where finished games are kept: in memory, or in a folder that resumes."""

import contextlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from sparring.matches.judgement import Judgement
from sparring.matches.records import GameRecord, Names, Scoresheet
from sparring.players.specs import PlayerSpec
from sparring.storage.resumable_folder import Terms
from sparring.v1.results_pb2 import TournamentResult


class Store:
    """This one keeps them in memory."""

    def __init__(self, *, keeps_texts: bool = False) -> None:
        self.keeps_texts = keeps_texts
        self.replies: Path | None = None  # the folder for LLMs'
        self.has_readers = False  # so that it wants its tables while the games go on
        self.sheets: defaultdict[Names, Scoresheet] = defaultdict(Scoresheet)
        self.judgement: Judgement | None = None  # of an earlier call
        self._texts: defaultdict[Names, dict[int, str]] = defaultdict(dict)

    def check(self, conditions: Terms, players: Sequence[PlayerSpec]) -> None:
        """Games under other conditions, or by another player of the same name, must not mix."""

    @contextlib.contextmanager
    def held(self, conditions: Terms, players: Sequence[PlayerSpec]) -> Iterator[None]:
        """With its earlier games in `sheets` and their `judgement`, and for this process alone."""
        yield

    def add(self, names: Names, records: Sequence[GameRecord]) -> None:
        self.sheets[names].add(records)
        if self.keeps_texts:
            self._texts[names] |= {record.number: record.text for record in records}

    def texts(self, names: Names) -> Iterator[tuple[int, str]]:
        """Each game's number and its PGN or PHH, in order."""
        yield from sorted(self._texts[names].items())

    def publish(self, result: TournamentResult, record_format: str, texts: Iterable[str]) -> None:
        """Offer the tables and the games to people and their tools."""

    def publish_judged(self, result: TournamentResult, judgement: Judgement) -> None:
        """The same for a judge's opinions."""
