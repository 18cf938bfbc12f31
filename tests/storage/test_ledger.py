import subprocess
import sys
import tracemalloc

import pytest

from sparring.errors import InputError
from sparring.storage.ledger import Ledger
from sparring.storage.upgrade import FORMAT, Kind


@pytest.fixture
def ledger(tmp_path):
    return Ledger(tmp_path / "log.jsonl", Kind.OTHER, lambda record: record["n"])


def add_bytes(ledger, data):
    with ledger.path.open("ab") as file:
        file.write(data)


def test_a_ledger_that_is_not_there_has_no_lines(ledger):
    assert ([*ledger], ledger.last(1), ledger.spread(1)) == ([], [], [])


def test_a_line_that_a_crash_tore_at_any_byte_costs_only_itself(ledger):
    ledger.append({"n": 0})
    first = ledger.path.read_bytes()
    torn_lines = [first[:cut] for cut in range(len(first) - 1)]
    for torn in [*torn_lines, b"\0" * 9, b"\0" * 9 + first[9:]]:
        ledger.path.write_bytes(first + torn)
        offset = ledger.append({"n": 3})
        add_bytes(ledger, torn)
        assert [*ledger.with_offsets()] == [(0, 0), (offset, 3)]
        assert ledger.at(offset) == 3
        assert [ledger.last(count) for count in (1, 2, 9)] == [[3], [0, 3], [0, 3]]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("<<<<<<< HEAD", "is damaged at line 2"),
        ("[1]", "is damaged at line 2"),
        ('{"format": 1}', "is damaged at line 2"),
        ('{"n": 1}', "line 2: it .* has no format number"),
        (f'{{"format": {FORMAT + 1}, "n": 1}}', "line 2: it has format .* newer release"),
    ],
)
def test_a_damaged_line_is_named_by_its_number_however_it_is_reached(ledger, line, cause):
    ledger.append({"n": 1})
    add_bytes(ledger, f"{line}\n".encode())
    ledger.append({"n": 3})
    for read in (lambda: [*ledger], lambda: ledger.last(2), lambda: ledger.spread(2)):
        with pytest.raises(InputError, match=cause):
            read()


def test_a_long_ledger_is_read_in_little_memory_and_spread_evenly(ledger):
    line = '{"format": 1, "n": %d, "text": "%s"}\n'
    ledger.path.write_text("".join(line % (n, "x" * 10_000) for n in range(1000)))
    tracemalloc.start()
    total, spread = sum(ledger), ledger.spread(3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (total, spread) == (499_500, [0, 1, 2, 3, 335, 667, 997, 998, 999])
    assert peak < ledger.path.stat().st_size / 20


SLOW_DISK = """
import os, pathlib, sys, threading
from sparring.storage.ledger import Ledger
from sparring.storage.upgrade import Kind

path, appended = pathlib.Path(sys.argv[1]), threading.Event()

def fsync(descriptor):
    appended.wait()
    seen = os.fstat(descriptor)
    print(seen.st_size if os.path.samestat(seen, path.stat()) else "folder")

os.fsync = fsync
for n in range(100):
    Ledger(path, Kind.OTHER, dict).append({"n": n})
appended.set()
"""


def test_appending_does_not_wait_for_the_disk_and_the_exit_does(ledger):
    words = [sys.executable, "-c", SLOW_DISK, ledger.path]
    synced = subprocess.check_output(words, text=True, timeout=60).split()
    assert synced[-2:] == [str(ledger.path.stat().st_size), "folder"]
    assert len(synced) <= 4
