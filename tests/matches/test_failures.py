"""A failure of Sparring or of the machine leaves games unplayed, and is never a forfeit."""

import os

import psutil
import pytest

import sparring
from sparring.errors import SparringError
from tests.commands import command_json
from tests.matches.players import faulty
from tests.processes import sparring as in_a_process

FAILING = """
import os, signal
from sparring.holdem.baselines import Equity
def options(self, memories, states, features):
    {failure}
Equity.options = options
"""


@pytest.mark.parametrize(
    ("failure", "flags", "cause"),
    [
        ("raise MemoryError", [], "out of memory"),
        ("raise MemoryError", ["--workers=1"], "out of memory"),
        (
            "os.kill(os.getpid(), signal.SIGKILL)",
            ["--workers=1"],
            "a worker was killed by signal 9",
        ),
    ],
)
def test_games_that_the_machine_failed_in_are_played_by_the_same_command(
    failure, flags, cause, tmp_path
):
    players, folder = ["match", "equity", "random"], tmp_path / "out"
    command_json(*players, "--games", 10, "--output", folder)
    source = FAILING.format(failure=failure)
    (tmp_path / "sitecustomize.py").write_text(source)
    path = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    words = *players, "--games", 20, "--output", folder, *flags

    failed = in_a_process(*words, env=os.environ | {"PYTHONPATH": path}, status=1)
    assert f"10 games could not be played: {cause}" in failed.stderr
    assert "the same command resumes" in failed.stderr
    assert not failed.stdout
    assert command_json(*words) == command_json(*players, "--games", 20)


def test_a_bug_in_one_player_costs_no_other_its_games(tmp_path):
    options = {"game": "tic_tac_toe", "games": 2, "gauntlet": True, "output": tmp_path}
    with pytest.raises(SparringError, match=r"2 games could not be played: ValueError\('a bug'\)"):
        sparring.tournament(["random", faulty("raises"), "greedy"], **options)
    assert "greedy" in (tmp_path / "games.jsonl").read_text()
    assert "raises" not in (tmp_path / "games.jsonl").read_text()


def test_a_player_of_our_own_that_breaks_the_rules_forfeits():
    found = sparring.match("random", faulty("cheats"), game="tic_tac_toe", games=2)
    assert found.first_forfeits == ["", "illegal_move: it chose an action that is not legal"]


def test_a_worker_that_dies_twice_is_given_up():
    with pytest.raises(SparringError, match="2 games could not be played: a worker exited with 3"):
        sparring.match("random", faulty("dies"), game="tic_tac_toe", games=2, workers=1)


def test_a_worker_that_hangs_twice_is_given_up(monkeypatch):
    monkeypatch.setattr("sparring.matches.workers.SILENT_SECONDS", 2)
    with pytest.raises(SparringError, match="2 games could not be played: a worker hung"):
        sparring.match("random", faulty("hangs"), game="tic_tac_toe", games=2, workers=1)


def test_a_worker_that_is_killed_once_costs_nothing():
    killed = []

    def kill_one(_):
        workers = [p for p in psutil.Process().children() if "worker" in " ".join(p.cmdline())]
        if workers and not killed:
            killed.append(workers[0].kill())

    options = {"game": "connect_four", "games": 20}
    found = sparring.match("greedy", "random", workers=1, on_progress=kill_one, **options)
    assert killed
    assert found == sparring.match("greedy", "random", **options)


def test_what_a_callback_raises_reaches_the_caller():
    def cancel(_):
        raise LookupError("enough")

    with pytest.raises(LookupError, match="enough"):
        sparring.match("greedy", "random", game="connect_four", on_progress=cancel)
