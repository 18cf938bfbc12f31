import time

import pytest

from sparring.runs.folder import RunFolder
from sparring.runs.history import MOST_POINTS, History
from sparring.runs.progress import Progress
from sparring.storage.upgrade import FORMAT, Kind
from sparring.training.learner.run_logger import RunLogger
from tests.builders import tiny_settings
from tests.ledgers import append_line


def test_a_long_history_is_thinned_evenly_keeps_its_newest_line_and_skips_idle_time(tmp_path):
    history = History(path := tmp_path / "metrics.jsonl", Kind.METRICS)
    assert history.lines() == []
    for number in range(3001):
        append_line(path, {"time": 1, "seconds": 10**5 if number == 1001 else 6, "version": number})
        if number % 701 == 0:
            assert history.lines()[-1]["version"] == number
    with path.open("a") as file:
        file.write('{"time": 9')
    lines = history.lines()
    assert [line["version"] for line in lines] == list(range(0, 3001, 8))
    assert len(lines) <= MOST_POINTS
    assert round(lines[-1]["minutes"]) == 300
    path.write_text('{"format": 2, "version": 7}\n')
    assert history.lines() == [{"format": FORMAT, "version": 7}]


def seconds_charted(path):
    return [60 * line["minutes"] for line in History(path, Kind.METRICS).lines()]


def test_the_time_between_two_learners_is_not_charted(tmp_path, monkeypatch):
    folder, algorithm, clock = RunFolder(tmp_path), tiny_settings().build_algorithm(), [1000.0]
    monkeypatch.setattr(RunLogger, "_write", lambda *_: None)  # TensorBoard is slow to import
    for name in ("time", "monotonic"):
        monkeypatch.setattr(time, name, lambda: clock[0])
    for _ in range(2):
        logger = RunLogger(folder, algorithm)
        for version in range(2):
            clock[0] += 10
            progress, flow = Progress(metrics={"loss": 1}), {"samples_per_second": 9}
            logger.log_version(version, progress, flow, is_saved=False)
        clock[0] += 90
    assert seconds_charted(folder.metrics) == pytest.approx([10, 20, 30, 40])


def test_slow_versions_are_charted_and_a_long_pause_is_not(tmp_path):
    for seconds in (100, 200, 300, 5000, 300):
        append_line(tmp_path / "metrics.jsonl", {"time": 1, "seconds": seconds})
    assert seconds_charted(tmp_path / "metrics.jsonl") == pytest.approx([100, 300, 600, 600, 900])


def test_a_stop_in_an_earlier_releases_file_counts_as_one_step_at_most(tmp_path):
    lines = [(1, 0), (7, 50), (13, 50), (100, 0), (106, 50), (5000, 0), (5100, 0), (5106, 50)]
    for now, rate in lines:
        append_line(
            tmp_path / "metrics.jsonl", {"format": 1, "time": now, "samples_per_second": rate}
        )
    assert seconds_charted(tmp_path / "metrics.jsonl") == pytest.approx(
        [0, 6, 12, 18, 24, 24, 29, 35]
    )
