"""Writes `metrics.jsonl`, TensorBoard's event files, sample games and the log."""

import contextlib
import logging
import os
import time
from collections.abc import Mapping
from typing import Any

from sparring.algorithms.algorithm import Algorithm
from sparring.errors import InputError
from sparring.runs.folder import RunFolder
from sparring.runs.progress import Progress
from sparring.runtime.wire import unpack
from sparring.storage.files import write_whole
from sparring.storage.ledger import Ledger
from sparring.storage.upgrade import Kind
from sparring.v1.results_pb2 import Rating
from sparring.v1.streams_pb2 import Chunk

LINE_SECONDS, LOG_SECONDS = 5, 30
GAME_SECONDS, KEPT_GAMES = 5, 100

log = logging.getLogger(__name__)


class RunLogger:
    def __init__(self, folder: RunFolder, algorithm: Algorithm) -> None:
        self._algorithm = algorithm
        self._folder = folder
        self._metrics = Ledger(folder.metrics, Kind.OTHER, dict)
        self._events: Any = None
        self._next_line = self._next_log = self._next_game = 0.0
        self._last_line = time.monotonic()
        self._rated = 0

    def log_version(
        self, version: int, progress: Progress, flow: Mapping[str, float], *, is_saved: bool
    ) -> None:
        """A saved version always gets a line, so that the time up to a stop is counted."""
        now = time.monotonic()
        if not progress.metrics or (now < self._next_line and not is_saved):
            return
        self._next_line = now + LINE_SECONDS
        figures = {"samples": progress.samples, **flow}
        # Of this learner's own life, so that their sum leaves out the time between learners.
        seconds, self._last_line = round(now - self._last_line, 3), now
        line = {"time": time.time(), "seconds": seconds, "version": version}
        line |= {**figures, **progress.metrics}
        self._metrics.append(line)
        scalars = {f"run/{name}": value for name, value in figures.items()}
        scalars |= {f"training/{name}": value for name, value in progress.metrics.items()}
        self._write(version, scalars)
        if now >= self._next_log:
            self._next_log, extra = now + LOG_SECONDS, {"version": version, **figures}
            log.info("version %d, after %d samples", version, progress.samples, extra=extra)

    def log_rating(self, rating: Rating | None) -> None:
        if rating and rating.version > self._rated:
            self._rated = rating.version
            self._write(rating.version, {f"rating/{k}": v for k, v in scores(rating).items()})

    def log_game(self, chunk: Chunk) -> None:
        if (now := time.monotonic()) < self._next_game:
            return
        self._next_game, player, text = now + GAME_SECONDS, f"Sparring v{chunk.version}", ""
        with contextlib.suppress(InputError):  # it is only for show
            tags = {"Event": "Self-play", "Red": player, "Black": player}
            text = self._algorithm.record(unpack(chunk.arrays), tags)
        if text:
            folder = self._folder.games
            folder.mkdir(exist_ok=True)
            earlier = self._folder.recent_games()
            number = int(earlier[-1].stem) + 1 if earlier else 1
            write_whole(folder / f"{number:08d}.pgn", text.encode())
            for path in earlier[: 1 - KEPT_GAMES]:
                path.unlink()

    def _write(self, version: int, scalars: Mapping[str, float]) -> None:
        # Here, because it imports torch. Its SummaryWriter would hang once the disk was full.
        from tensorboardX.event_file_writer import EventsWriter
        from tensorboardX.proto.event_pb2 import Event

        if not self._events:
            self._folder.events.mkdir(exist_ok=True)
            self._events = EventsWriter(str(self._folder.events / "events"), f".{os.getpid()}")
        event = Event(wall_time=time.time(), step=version)
        for tag, value in scalars.items():
            event.summary.value.add(tag=tag, simple_value=value)
        self._events.write_event(event)
        self._events.flush()


def scores(rating: Rating) -> dict[str, float]:
    """By opponent, or by the measure's name."""
    found = {
        match.b.partition(" (")[0]: match.score if match.HasField("score") else match.mbb_per_hand
        for match in rating.matches
    }
    if rating.HasField("elo"):
        found["elo"] = rating.elo
    for name in ("exploitability", "lbr_mbb_per_hand"):
        if rating.exploitation.HasField(name):
            found[name] = getattr(rating.exploitation, name)
    return found
