"""`sparring.train`, with the real services."""

import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

import sparring
from sparring.runs.folder import RunFolder
from sparring.runs.status import find_status
from sparring.runtime.processes.die_with_parent import dying_with_parent
from sparring.runtime.processes.interrupts import Interrupts

QUICK = {"traversal.traversals": 100, "training": {"iterations": 0, "final_policy_steps": 20}}
SCRIPT = f"""
import signal, sys, psutil, sparring
before = signal.getsignal(signal.SIGINT)
run = sparring.train("kuhn", run=sys.argv[1], settings={QUICK})
restored = signal.getsignal(signal.SIGINT) is before
print(run.interrupted, restored, psutil.Process().children(), run.samples)
"""


def test_an_interrupt_saves_returns_and_leaves_the_process_as_it_was(tmp_path):
    command = dying_with_parent([sys.executable, "-uc", SCRIPT, str(tmp_path)])
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as script:
        next(line for line in script.stdout if "iterations" in line)  # it shows its progress
        script.send_signal(signal.SIGINT)
        last = script.stdout.read().splitlines()[-1]
    saved = find_status(str(tmp_path))
    assert (script.returncode, last) == (0, f"True True [] {saved.samples}")
    assert saved.samples > 0


def test_it_trains_quietly_from_a_thread_and_its_result_names_the_run(tmp_path, capfd):
    options = {"samples": 100, "settings": QUICK | {"seed": np.int64(7)}, "progress": False}
    before = set(psutil.Process().children())
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(sparring.train, "kuhn", run=tmp_path, **options).result()
    assert (run.samples >= 100, run.interrupted, capfd.readouterr().out) == (True, False, "")
    assert sparring.load(run).version == run.version
    assert f"{run}:best" == f"{tmp_path}:best"
    assert RunFolder(tmp_path).stored()[1].seed == 7
    assert set(psutil.Process().children()) <= before


def test_presses_in_quick_succession_force_a_stop_after_a_second():
    with Interrupts() as interrupts, pytest.raises(KeyboardInterrupt):
        for _ in range(5):
            signal.raise_signal(signal.SIGINT)
            time.sleep(0.3)
    assert interrupts.seen == signal.SIGINT


def test_on_metrics_hears_each_version_once_and_what_it_raises_comes_after_a_save(tmp_path):
    heard = []

    def listen(figures):
        heard.append(figures)
        if len(heard) == 12:
            raise LookupError("enough")

    options = {"run": tmp_path, "settings": QUICK, "progress": False, "on_metrics": listen}
    with pytest.raises(LookupError, match="enough"):
        sparring.train("kuhn", **options)
    assert np.diff([figures["version"] for figures in heard]).tolist() == [1] * 11
    assert [figures["iterations"] for figures in heard[:4]] == [0, 1, 1, 2]
    saved = find_status(str(tmp_path))
    assert saved.samples >= heard[-1]["samples"] > 0

    run = sparring.train("kuhn", samples=saved.samples + 1, **options)
    assert heard[12]["version"] > saved.version
    assert heard[-1]["version"] == heard[-1]["rated_version"] == run.version
    curve = sparring.curve(run)
    rated = curve["version"][~np.isnan(curve["exploitability"])]
    told = [figures["rated_version"] for figures in heard[12:] if "rated_version" in figures]
    assert told == [version for version in rated if version > saved.rating.version]
    assert curve["minutes"][-1] > curve["minutes"][-2]
    with pytest.raises(sparring.InputError, match="on_metrics must be a function, not list"):
        sparring.train("kuhn", run=tmp_path, on_metrics=heard)
