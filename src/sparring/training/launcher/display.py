"""Training's progress: redrawn in place on a terminal, and as plain lines anywhere else."""

import contextlib
import math
import time
from collections import defaultdict
from collections.abc import Iterator

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from sparring.reports.exploits import exploitation_summary
from sparring.reports.matches import match_cells
from sparring.reports.runs import (
    curve_line,
    metrics_line,
    progress_line,
    rating_summary,
    trouble_lines,
)
from sparring.v1.learner_pb2 import LearnerServiceGetStatusResponse as Status

LINE_SECONDS = 10
BARS = "▁▂▃▄▅▆▇█"
TREND_LENGTH = 12
EXPLOITED = ""  # no opponent has this name


class Display:
    def __init__(self, seconds: float, *, to_stderr: bool, quiet: bool) -> None:
        self._console = Console(
            stderr=to_stderr, quiet=quiet, highlight=False, markup=False, emoji=False
        )
        self._seconds = seconds
        self._started = time.monotonic()
        self._status = Status(state="starting")
        self._next_line = 0.0
        self._has_moved = False
        self._trends: defaultdict[str, list[float]] = defaultdict(list)

    def tell(self, line: str) -> None:
        with contextlib.suppress(OSError):  # output to a full disk must not stop the saving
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
        if not self._has_moved and self._status.version and status.samples > self._status.samples:
            self._has_moved, self._next_line = True, 0.0  # the first progress is shown at once
        if "final_fit" in status.metrics and "final_fit" not in self._status.metrics:
            self._next_line = 0.0
        self._status = status
        if rated:
            for match in status.rating.matches:
                self._trends[_opponent(match.b)].append(match.score or match.mbb_per_hand)
            found = status.rating.exploitation
            self._trends[EXPLOITED].append(found.exploitability or found.lbr_mbb_per_hand)
        if self._console.is_interactive:
            return
        if time.monotonic() >= self._next_line:
            self._next_line = time.monotonic() + LINE_SECONDS
            parts = [self._clock(), progress_line(status), metrics_line(status)]
            self.tell("  ".join([*filter(None, parts), *trouble_lines(status)]))
            if status.bottleneck == "redis":
                self.tell(status.advice)
        if rated:
            summary = rating_summary(status.rating)
            self.tell(f"{self._clock()}  version {status.rating.version}: {summary}")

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
        if status.bottleneck and status.samples:
            lines.append(f"bottleneck: {status.bottleneck}")
        if not (status.samples or status.metrics):
            lines[1] = (
                "getting ready; the first run on a machine also compiles, for a minute or two"
            )
        return Group(Text(), header, Text("\n".join(lines) + "\n"), self._scores())

    def _scores(self) -> RenderableType:
        rating = self._status.rating
        if not rating.matches:
            return Text("no rating yet", style="dim")
        table = Table(f"version {rating.version} against", box=None, pad_edge=False)
        headings = list(match_cells(rating.matches[0]))[1:]  # the first would not fit 80 columns
        for heading in headings:
            table.add_column(Text(heading), no_wrap=True)
        table.add_column("trend", style="green", no_wrap=True)
        for match in rating.matches:
            cells = [match.b, *(match_cells(match)[heading] for heading in headings)]
            trend = _bars(self._trends[_opponent(match.b)], 0, float(match.HasField("score")))
            table.add_row(*map(Text, cells), trend)
        if rating.HasField("elo"):
            return Group(table, Text(curve_line(rating)))
        if not rating.HasField("exploitation"):
            return table
        found = Text(f"{exploitation_summary(rating.exploitation)}  ")
        return Group(table, found.append(_bars(self._trends[EXPLOITED], 0, 0), style="green"))


def _bars(values: list[float], low: float, high: float) -> str:
    """On a scale that covers `low`, `high` and every value."""
    low, high = min([low, *values]), max([high, *values])
    stride = max(math.ceil(len(values) / TREND_LENGTH), 1)
    first = (len(values) - 1) % stride  # so that the newest is shown
    shown = values[first::stride]
    return "".join(BARS[round((v - low) / (high - low or 1) * (len(BARS) - 1))] for v in shown)


def _opponent(label: str) -> str:
    return label.partition(" (")[0]


def _minutes(seconds: float) -> str:
    return f"{int(seconds) // 60}:{int(seconds) % 60:02d}"
