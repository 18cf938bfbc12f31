"""Plays the games that a store lacks, and gives the figures of all that it has."""

import contextlib
import itertools
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sparring.errors import InputError, quoted
from sparring.matches.arena import Arena
from sparring.matches.config import PlayConfig
from sparring.matches.records import Pairs
from sparring.matches.runner import play_tasks
from sparring.matches.schedule import Schedule, Task
from sparring.matches.sequential import SequentialTest
from sparring.matches.standings import standings
from sparring.matches.store import Store
from sparring.players.specs import PlayerSpec
from sparring.runtime.progress import ProgressCallback
from sparring.v1.results_pb2 import JudgedMove, TournamentResult

if TYPE_CHECKING:
    from sparring.matches.judge import Judge

MAX_PLAYERS = 100
USUAL_HANDS = 10_000  # for each pair
REPORT_SECONDS, REPORT_SHARE = 2, 0.02  # the least time between two reports, and their share of it


@dataclass(frozen=True)
class Entries:
    """Who takes part, and who meets whom."""

    players: Sequence[PlayerSpec]
    pairings: Sequence[tuple[int, int]]  # by place among the players
    anchor: int = 0


def check_player_count(count: int) -> None:
    if not 2 <= count <= MAX_PLAYERS:
        raise InputError(f"a tournament has from 2 to {MAX_PLAYERS} players, not {count}")


def entries_of(
    arena: Arena[Any], players: Sequence[PlayerSpec], *, gauntlet: bool = False, anchor: str = ""
) -> Entries:
    """A round robin, or the first player against each of the others."""
    check_player_count(len(players))
    labels = [player.label for player in players]
    if twice := next((label for label in labels if labels.count(label) > 1), None):
        raise InputError(f"{quoted(twice, 200)} is named twice; each player needs its own spec")
    if anchor and not arena.has_elo:
        raise InputError(f"{arena.game.name} is rated by winnings, which need no anchor")
    if anchor and anchor not in labels:
        raise InputError(f"the anchor {quoted(anchor, 200)} is not among {', '.join(labels)}")
    everyone = itertools.combinations(range(len(players)), 2)
    pairings = [(a, b) for a, b in everyone if a == 0 or not gauntlet]
    return Entries(players, pairings, labels.index(anchor) if anchor else 0)


class Tournament:
    """Its constructor makes every check that starts no program, and writes nothing."""

    def __init__(
        self, arena: Arena[Any], entries: Entries, config: PlayConfig, store: Store
    ) -> None:
        config = config.checked(arena, entries.players, min(arena.default_games, USUAL_HANDS))
        self.games = config.games  # for each pair
        self.judged: list[JudgedMove] = []  # once it has been played with a judge
        self._arena = arena
        self._entries = entries
        self._config = config
        self._store = store
        self._planned = self.games * len(entries.pairings)
        most = arena.max_total
        if self._planned > most:
            raise InputError(f"that is {self._planned:,} games in all, and the limit is {most:,}")
        self._schedule = Schedule(arena, config, texts=store.keeps_texts, replies=store.replies)
        self._test = None
        if config.sprt:
            a, b = entries.players
            self._test = SequentialTest(config.sprt, self.games, swapped=a.label > b.label)
        self._conditions = config.conditions(arena)
        store.check(self._conditions, entries.players)

    def play(self, on_progress: ProgressCallback, judge: "Judge | None" = None) -> TournamentResult:
        for player in self._entries.players:
            player.check_starts()
        with self._store.held(self._conditions, self._entries.players):
            try:
                self._play_missing(on_progress)
            except BaseException:
                if self._store.has_readers:
                    with contextlib.suppress(OSError, MemoryError):  # the games are what matters
                        self._report()
                raise
            result = self._report()
            if judge:
                self._judge(judge, result, on_progress)
            return result

    def texts(self) -> Iterator[str]:
        """Of the games that count, in their record format."""
        for names in sorted((a.label, b.label) for a, b in self._meetings()):
            games = self._store.texts(names)
            yield from (text for number, text in games if text and number < self._counted())

    def _play_missing(self, on_progress: ProgressCallback) -> None:
        if self._is_decided():
            return
        tasks = self._missing_tasks()
        for player in {p.label: p for task in tasks for p in task.pairing.players}.values():
            player.check_reachable()
        missing = sum(len(task.batch.numbers) for task in tasks)
        next_report = 0.0

        def on_wait(ended: float) -> None:
            share = 1 - (missing - ended) / self._planned
            on_progress(max(share, self._test.progress()) if self._test else share)

        with contextlib.closing(play_tasks(tasks, self._config.workers, on_wait)) as finished:
            for task, records in finished:
                self._store.add(task.batch.names, records)
                missing -= len(records)
                if self._is_decided():
                    return
                began = time.monotonic()
                if missing and self._store.has_readers and began >= next_report:
                    self._report()
                    spent = time.monotonic() - began
                    next_report = began + max(REPORT_SECONDS, spent / REPORT_SHARE)

    def _missing_tasks(self) -> list[Task]:
        tasks = []
        for a, b in self._meetings():
            missing = self._store.sheets[a.label, b.label].missing(self.games)
            tasks += self._schedule.tasks(a, b, missing)
        # All pairings advance together. The quickest go last, so no core waits long at the end.
        return sorted(tasks, key=lambda t: (t.batch.numbers[0] // 2, -t.pairing.simulations()))

    def _is_decided(self) -> bool:
        if not self._test:
            return False
        ((a, b),) = self._meetings()
        self._test.catch_up(self._store.sheets[a.label, b.label])
        return self._test.is_over

    def _counted(self) -> int:
        """How many games of each pair. The store may have more."""
        return self._test.games if self._test else self.games

    def _meetings(self) -> Iterator[list[PlayerSpec]]:
        """As the store has them, with A first in the alphabet."""
        for pairing in self._entries.pairings:
            yield sorted((self._entries.players[n] for n in pairing), key=lambda p: p.label)

    def _pairs(self, a: PlayerSpec, b: PlayerSpec) -> Pairs:
        """From A's side."""
        if a.label > b.label:
            return self._pairs(b, a).swapped()
        sheet = self._store.sheets[a.label, b.label]
        return sheet.pairs(self._counted(), aivat=self._config.uses_aivat(a, b))

    def _report(self) -> TournamentResult:
        players = self._entries.players
        played = {(a, b): self._pairs(players[a], players[b]) for a, b in self._entries.pairings}
        games = {places: pairs for places, pairs in played.items() if len(pairs.numbers)}
        result = standings(self._arena, players, games, self._entries.anchor)
        result.planned_games = self._planned
        if self._test and result.matches:
            result.matches[0].sprt.CopyFrom(self._test.result())
            if self._test.is_over:
                result.planned_games = result.games
        self._store.publish(result, self._arena.game.record_format, self.texts())
        return result

    def _judge(
        self, judge: "Judge", result: TournamentResult, on_progress: ProgressCallback
    ) -> None:
        from sparring.matches.judge import PlayedGame, value_loss

        games = [
            PlayedGame(a.label, b.label, record, self._schedule.openings[record.number // 2])
            for a, b in self._meetings()
            for record in self._pairs(a, b).details
        ]
        judged = judge.judge(games, on_progress)
        result.judge = judge.label
        for rating in result.ratings:
            rating.value_loss.CopyFrom(value_loss(rating.player, games, judged))
        self.judged = [move for moves in judged for move in moves]
        self._store.publish_judged(result, self.judged)
