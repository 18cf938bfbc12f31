"""The tests' own way to run a command, against a real process."""

import os
import signal
from pathlib import Path

import pytest

from tests.commands import STOP_SIGNALS, command
from tests.processes import sparring


@pytest.mark.parametrize(
    ("words", "status"), [("--version", 0), ("status nowhere", 2), ("no-such-command", 2)]
)
def test_a_command_says_the_same_in_this_process_as_in_its_own(words, status):
    here = command(*words.split(), status=status)
    apart = sparring(*words.split(), status=status)
    assert (here.stdout, here.stderr) == (apart.stdout, apart.stderr)


def test_a_command_leaves_this_process_as_it_was(tmp_path):
    def state():
        return Path.cwd(), dict(os.environ), [*map(signal.getsignal, STOP_SIGNALS)]

    before = state()
    refused = command("serve", "learner", "--run", "new", status=2, cwd=tmp_path, env={})
    assert "new holds no run" in refused.stderr
    assert state() == before
