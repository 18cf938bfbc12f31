"""Plays one batch, in whichever process is given it."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from sparring.errors import InputError, SparringError, described
from sparring.games.player import Cause
from sparring.matches.records import GameRecord
from sparring.matches.referee import Refereed
from sparring.matches.schedule import Pairing, Task
from sparring.matches.seating import choose_arena
from sparring.players.seat import Seat
from sparring.runtime.progress import ProgressCallback, SharedProgress


class Outcome(NamedTuple):
    records: Sequence[GameRecord] = ()  # of the games that were played to their ends
    failure: str = ""  # why the others were not
    failing: tuple[str, ...] = ()  # a player, or a pair, whose other batches would fail too


def play_task(task: Task, on_progress: ProgressCallback) -> Outcome:
    """A failure of Sparring or of the machine leaves games unplayed, and is never a forfeit.
    Only bad input, and whatever `on_progress` raises, is raised."""
    progress = SharedProgress(on_progress)
    try:
        return _play(task, progress)
    except Exception as error:
        if isinstance(error, InputError) or error is progress.raised:
            raise
        is_expected = isinstance(error, SparringError | OSError | MemoryError)
        failure = described(error) if is_expected else repr(error)
        return Outcome(failure=failure, failing=task.batch.names)


def seat_of(pairing: Pairing, side: int, on_step: Callable[[], None]) -> Seat:
    return Seat(
        pairing.game,
        pairing.kind,
        simulations=pairing.config.simulations,
        device=pairing.config.device,
        on_step=on_step,
        on_clock=pairing.config.clock is not None,
        move_timeout=pairing.config.move_timeout,
        replies=pairing.replies,
        opponent=pairing.players[1 - side].label,
    )


def _note_round(progress: SharedProgress, done: int, rounds: int, share: float) -> None:
    progress.note((done + share) / rounds)


def _play(task: Task, progress: SharedProgress) -> Outcome:
    pairing, config = task.pairing, task.pairing.config
    arena = choose_arena(pairing.game, kinds=[pairing.kind])
    with contextlib.ExitStack() as stack:
        players = []
        for side, spec in enumerate(pairing.players):
            player = spec.start(seat_of(pairing, side, progress.repeat))
            stack.callback(player.close)
            players.append(Refereed(player, arena, timed=config.is_timed(*pairing.players)))
        if config.clock:
            players[0].play_on_clock(config.clock, players[1])
            players[1].play_on_clock(config.clock, players[0])
        records: list[GameRecord] = []
        failure, down = "", set[str]()
        rounds = arena.rounds(task.batch.numbers)
        if pairing.plays_one_game():
            rounds = [row[None] for rows in rounds for row in rows]
        for done, batch in enumerate(map(task.batch.part, rounds)):
            note = functools.partial(_note_round, progress, done, len(rounds))
            played = dict(enumerate(arena.play(players, batch, note)))
            for name, player in zip(batch.names, players, strict=True):
                for row, (cause, message) in player.lapses.items():
                    if cause.is_unplayed:
                        del played[row]
                        failure = f"{name}: {message}"
                    if cause == Cause.OUTAGE:
                        down.add(name)
            records += played.values()
    records.sort(key=lambda record: record.number)
    if failure and not records and not down:
        return Outcome(records, failure, task.batch.names)
    return Outcome(records, failure, tuple(down))
