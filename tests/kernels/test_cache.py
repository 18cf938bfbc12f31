"""The cache is only a cache. Each case is a process, since a kernel compiles once in one."""

import os
import subprocess
import sys

import pytest

from tests.processes import unprivileged

INNER = "from sparring.kernels.compiled import kernel\n@kernel\ndef inner(x):\n    return x * {}\n"
OUTER = """
from sparring.kernels.compiled import kernel
from toy.rules.inner import inner
@kernel
def outer(x):
    return inner(x) + 1
"""
USE = "from toy.search import outer; print(outer(10), sum(outer.stats.cache_hits.values()))"


@pytest.fixture
def use(tmp_path):
    """Gives the kernel's answer, whether it came from the cache, and what was warned of."""
    (tmp_path / "toy/rules").mkdir(parents=True)
    (tmp_path / "toy/rules/inner.py").write_text(INNER.format(2))
    (tmp_path / "toy/search.py").write_text(OUTER)
    (tmp_path / "home").mkdir()
    variables = {k: v for k, v in os.environ.items() if "CACHE" not in k}
    variables |= {"HOME": str(tmp_path / "home"), "PYTHONDONTWRITEBYTECODE": "1"}

    def run(*prefix):
        command = [*prefix, sys.executable, "-c", USE]
        done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return *map(int, done.stdout.split()), done.stderr

    return run


def test_a_damaged_or_outdated_entry_is_compiled_again(use, tmp_path):
    assert [use(), use()] == [(21, False, ""), (21, True, "")]
    first, second = (path for path in (tmp_path / "home").rglob("*") if path.is_file())
    first.write_bytes(first.read_bytes()[:100])
    second.write_bytes(second.read_bytes().replace(b"\x7fELF", b"\0\0\0\0"))
    assert [use(), use()] == [(21, False, ""), (21, True, "")]
    (tmp_path / "toy/rules/inner.py").write_text(INNER.format(3))
    assert use() == (31, False, "")


def test_a_read_only_home_costs_a_warning_and_nothing_is_written_elsewhere(use, tmp_path):
    (tmp_path / "home").chmod(0o555)
    before = set(tmp_path.rglob("*"))
    answer, _, warning = use(*unprivileged())
    assert (answer, set(tmp_path.rglob("*"))) == (21, before)
    assert warning.count("Permission denied") == 1
    assert "NUMBA_CACHE_DIR" in warning
