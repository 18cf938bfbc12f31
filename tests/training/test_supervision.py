"""The launcher's decisions that take minutes, with those minutes made short."""

import sys

import pytest

import sparring
from sparring.errors import SparringError
from sparring.runtime.processes import supervisor
from sparring.runtime.processes.supervisor import Child, Supervisor
from tests.processes import eventually

DIES = [sys.executable, "-S", "-c", "import os; os.kill(os.getpid(), 9)"]


@pytest.mark.parametrize(("progress", "restarts"), [([5] * 6, 2), (range(6), 6)])
def test_old_deaths_are_forgotten_only_if_the_run_has_moved_on(
    tmp_path, monkeypatch, progress, restarts
):
    monkeypatch.setattr(supervisor, "FAILURE_WINDOW", 0)
    parent, child = Supervisor(tmp_path, {}, (told := []).append), Child("learner", DIES)
    parent.start(child)
    try:
        for samples in progress:
            eventually(child.process.poll)
            parent.tend(lambda samples=samples: samples)
    except SparringError as error:
        assert "after 3 tries, learner was killed by signal 9" in str(error)
    parent.stop([child], lambda _: False)
    assert len(told) == restarts


def test_minutes_end_a_run_that_never_gets_a_first_version(tmp_path, monkeypatch):
    monkeypatch.setattr("sparring.training.launcher.train.FIRST_VERSION_SECONDS", 0)
    monkeypatch.setattr("sparring.training.launcher.services.STOP_SECONDS", 0)
    slow = {"cards.steps": 1_000_000}
    with pytest.raises(SparringError, match="before the learner had a first version"):
        sparring.train("holdem", run=tmp_path, minutes=0.01, settings=slow, selfplay=0)
