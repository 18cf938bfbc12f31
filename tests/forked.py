"""The `sparring` command in a process of its own, forked from one that has done the imports.

Importing is most of what a short-lived service costs. A `sparring train` with a process of its own
starts its services in new interpreters, as it does for users.
"""

import contextlib
import fcntl
import io
import multiprocessing
import os
import signal
import subprocess
import sys
import types
from multiprocessing.connection import Connection
from unittest import mock

import psutil

from sparring.runtime.processes import supervisor
from sparring.runtime.processes.die_with_parent import dying_with_parent
from sparring_cli.main import main

PRELOADED = [
    "sparring_cli.main",
    "sparring_inference.service",
    "sparring_selfplay.service",
    "sparring_learner.service",
    "sparring_evaluator.service",
    "sparring.algorithms.alphazero.trainer",
    "sparring.algorithms.deepcfr.trainer",
    "sparring.xiangqi.rules.game",
    "tensorboardX",
]

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(PRELOADED)


def start(*words, env=None, stdout=None, stderr=None, new_interpreter=False):
    """As `subprocess.Popen`, but the streams can only be files. It dies with the test run."""
    words = [*map(str, words)]
    if sys.platform == "linux" and not new_interpreter:
        return _Fork(words, env, stdout, stderr)
    command = dying_with_parent([sys.executable, "-m", "sparring_cli", *words])
    return subprocess.Popen(command, env=env, stdout=stdout, stderr=stderr)


def launchers_services():
    """A context in which a launcher in this process forks its services."""
    stand_in = types.SimpleNamespace(**vars(subprocess))
    stand_in.Popen = _start_for_launcher
    return mock.patch.object(supervisor, "subprocess", stand_in)


def _start_for_launcher(command, **options):
    if "sparring_cli" not in command:
        return subprocess.Popen(command, **options)
    words = command[command.index("sparring_cli") + 1 :]
    service = start(*words, env=options["env"], stdout=options["stdout"], stderr=options["stderr"])
    service.stdin = io.BytesIO()  # only Redis reads what the launcher writes there
    return service


class _Fork:
    def __init__(self, words, env, stdout, stderr):
        variables = dict(os.environ if env is None else env)
        with _sendable(stdout, 1) as output, _sendable(stderr, 2) as errors:
            arguments = (words, variables, output, errors)
            self._process = _forks.Process(target=_become_sparring, args=arguments, daemon=True)
            self._process.start()
        self.args, self.pid = words, self._process.pid
        self._signalled = psutil.Process(self.pid)  # which knows when the id has been used again

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def send_signal(self, number):
        with contextlib.suppress(psutil.NoSuchProcess):
            self._signalled.send_signal(number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _sendable(file, otherwise):
    """A descriptor in the one form that `multiprocessing` will hand to a new process."""
    return Connection(os.dup(file.fileno() if file else otherwise))


def _become_sparring(words, variables, output, errors):
    _die_with_the_tests()
    for descriptor, given in ((1, output), (2, errors)):
        os.dup2(given.fileno(), descriptor)
        given.close()
    os.environ.clear()
    os.environ.update(variables)
    sys.argv = ["sparring", *words]
    main()


def _die_with_the_tests():
    """The kernel sends SIGKILL when their end of a pipe closes, even to a stopped process."""
    tests = multiprocessing.parent_process()
    fcntl.fcntl(tests.sentinel, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(tests.sentinel, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(tests.sentinel, fcntl.F_SETFL, os.O_ASYNC)
    if not tests.is_alive():
        sys.exit(1)
