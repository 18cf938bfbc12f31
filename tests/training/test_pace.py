import threading

import pytest

from sparring.training.evaluator import pace


def test_pacing_works_only_its_share_of_the_time(monkeypatch):
    class Clock(threading.Event):
        now = 0.0

        def wait(self, seconds):
            self.now += seconds

    clock = Clock()
    monkeypatch.setattr(pace.time, "monotonic", lambda: clock.now)
    paced = pace.DutyCycle(0.16, clock)
    for _ in range(1000):
        clock.now += 0.003
        paced.on_progress()
    assert 3 / clock.now == pytest.approx(0.16, rel=0.01)
