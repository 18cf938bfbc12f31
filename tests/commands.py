"""The `sparring` command in the test's own process, which has its imports and kernels already.

`tests.processes.sparring` is for a test of the process itself (its signals, its input, its rights,
what it imports), for a package that a test installs, and for a service that gets as far as serving.
"""

import contextlib
import json
import logging
import os
import signal
import subprocess
import sys
import tempfile
from unittest import mock

from sparring_cli.main import main
from tests import forked

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def command(*words, status=0, cwd=".", env=None):
    """Runs it, checks its exit status, and returns what `subprocess.run` would.

    `env` replaces the whole environment. The services of `train` are forked processes.
    """
    argv = ["sparring", *map(str, words)]
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        with (
            contextlib.chdir(cwd),
            mock.patch.object(sys, "argv", argv),
            mock.patch.dict(os.environ, env or {}, clear=env is not None),
            _redirected("stdout", 1, stdout),
            _redirected("stderr", 2, stderr),
            _signal_handlers_restored(),
            _logging_as_at_start(),
            forked.launchers_services(),
        ):
            returncode = _exit_status()
        stdout.seek(0)
        stderr.seek(0)
        done = subprocess.CompletedProcess(argv, returncode, stdout.read(), stderr.read())
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def command_json(*words, **options):
    return json.loads(command(*words, "--json", **options).stdout)


def _exit_status():
    try:
        main()
    except SystemExit as ending:
        return ending.code or 0
    return 0


@contextlib.contextmanager
def _redirected(name, descriptor, file):
    """The descriptor too, since libraries and child processes write to that."""
    original = os.dup(descriptor)
    os.dup2(file.fileno(), descriptor)
    try:
        with (
            open(descriptor, "w", buffering=1, closefd=False) as stream,
            mock.patch.object(sys, name, stream),
        ):
            try:
                yield
            finally:
                getattr(sys, name).close()  # the command wraps the stream in one of its own
    finally:
        os.dup2(original, descriptor)
        os.close(original)


@contextlib.contextmanager
def _signal_handlers_restored():
    handlers = {number: signal.getsignal(number) for number in STOP_SIGNALS}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


@contextlib.contextmanager
def _logging_as_at_start():
    """Without pytest's handlers, so that the log goes to standard error."""
    root = logging.getLogger()
    level = root.level
    try:
        with mock.patch.object(root, "handlers", []):
            yield
    finally:
        root.setLevel(level)
