"""Runs a program that dies with its parent, however the parent ends."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence

PR_SET_PDEATHSIG = 1


def dying_with_parent(command: Sequence[str]) -> list[str]:
    """The command to spawn instead. On Linux it is tied to the thread that spawns it."""
    return [sys.executable, "-I", "-S", __file__, str(os.getpid()), *command]


def become(parent: int, command: list[str]) -> None:
    """Linux: the kernel does the watching, and the program keeps this process's id."""
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() == parent:
        os.execvp(command[0], command)


def watch_over(parent: int, command: list[str]) -> int:
    """Elsewhere: stay between the two."""
    child = subprocess.Popen(command)
    signal.signal(signal.SIGTERM, lambda *_: child.terminate())
    while child.poll() is None:
        if os.getppid() != parent:
            child.kill()
        time.sleep(0.2)
    return child.returncode


if __name__ == "__main__":
    run = become if sys.platform == "linux" else watch_over
    sys.exit(run(int(sys.argv[1]), sys.argv[2:]))
