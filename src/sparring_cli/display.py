"""Training's progress: redrawn in place on a terminal, and as plain lines anywhere else."""

import contextlib
import math
import time
from collections.abc import Iterator

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from sparring.v1.learner_pb2 import LearnerServiceGetStatusResponse as Status
from sparring_cli.wording import elo_text, metrics_line, progress_line, trouble_lines

LINE_SECONDS = 10
BARS = "▁▂▃▄▅▆▇█"
TREND_LENGTH = 16


class Display:
    def __init__(self, seconds: float, *, to_stderr: bool) -> None:
        self._console = Console(stderr=to_stderr, highlight=False, markup=False, emoji=False)
        self._seconds = seconds
        self._started = time.monotonic()
        self._status = Status(state="starting")
        self._next_line = 0.0
        self._trends: dict[str, list[float]] = {}

    def tell(self, line: str) -> None:
        with contextlib.suppress(OSError):  # a closed terminal must not stop the saving
            self._console.print(line, soft_wrap=True)

    @contextlib.contextmanager
    def live(self) -> Iterator[None]:
        if not self._console.is_interactive:
            yield
            return
        with Live(
            console=self._console, get_renderable=self._panel, refresh_per_second=1, transient=True
        ):
            yield

    def show(self, status: Status) -> None:
        rated = status.rating.version > self._status.rating.version
        if status.rating.version < self._status.rating.version:  # the learner has just restarted
            status.rating.CopyFrom(self._status.rating)
        self._status = status
        if rated:
            for match in status.rating.matches:
                self._trends.setdefault(_opponent(match.b), []).append(match.score)
        if self._console.is_interactive:
            return
        if time.monotonic() >= self._next_line:
            self._next_line = time.monotonic() + LINE_SECONDS
            parts = [self._clock(), progress_line(status), metrics_line(status)]
            self.tell("  ".join([*filter(None, parts), *trouble_lines(status)]))
        if rated:
            scores = ", ".join(f"{m.b} {m.score:.0%}" for m in status.rating.matches)
            self.tell(f"{self._clock()}  version {status.rating.version} scores: {scores}")

    def _clock(self) -> str:
        return _minutes(time.monotonic() - self._started)

    def _panel(self) -> RenderableType:
        status, header = self._status, Table.grid(padding=(0, 2))
        if math.isfinite(self._seconds):
            bar = ProgressBar(self._seconds, time.monotonic() - self._started, width=40)
            header.add_row(bar, f"{self._clock()} of {_minutes(self._seconds)}")
        else:
            header.add_row(self._clock())
        lines = [progress_line(status), metrics_line(status), *trouble_lines(status)]
        if not status.samples:
            lines[1] = "the first run on a machine spends about half a minute compiling"
        return Group(Text(), header, Text("\n".join(lines) + "\n"), self._scores())

    def _scores(self) -> RenderableType:
        rating = self._status.rating
        if not rating.matches:
            return Text("no rating yet", style="dim")
        table = Table(f"version {rating.version} against", box=None, pad_edge=False)
        table.add_column("score", justify="right")
        table.add_column("Elo [95%]", no_wrap=True)
        table.add_column("trend", style="green", no_wrap=True)
        for match in rating.matches:
            scores = self._trends.get(_opponent(match.b), [])
            shown = scores[:: -math.ceil(len(scores) / TREND_LENGTH) or 1][::-1]
            trend = "".join(BARS[round(score * (len(BARS) - 1))] for score in shown)
            table.add_row(Text(match.b), f"{match.score:.0%}", Text(elo_text(match)), trend)
        return table


def _opponent(label: str) -> str:
    return label.partition(" (")[0]


def _minutes(seconds: float) -> str:
    return f"{int(seconds) // 60}:{int(seconds) % 60:02d}"
