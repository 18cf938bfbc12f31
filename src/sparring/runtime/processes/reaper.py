"""Runs a command, and kills all its descendants when it exits or when our own parent dies.

SIGTERM kills them at once; SIGINT passes a SIGTERM to the command. With no sandbox a reaper starts
for every tool call, so it avoids `typing` and `pathlib`, and imports the C half of `signal`,
which loads in a tenth of the time.
"""

import _signal as signal  # type: ignore[import-not-found]
import os
import select
import sys

from sparring.runtime.processes import linux

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER = 1, 36
CANNOT_RUN = 127
HANDLED_SIGNALS = {signal.SIGTERM, signal.SIGINT, signal.SIGCHLD}


def with_reaper(arguments: list[str], module: str = __name__) -> list[str]:
    """The command line that calls `module.main(our process id, arguments)` in a bare interpreter.

    Spawn it from a thread that outlives it: Linux takes that thread for its parent.
    """
    root = __file__.rsplit(os.sep, __name__.count(".") + 1)[0]
    start = (
        f"import sys; sys.path.append(sys.argv[1]); import {module} as m; "
        "m.main(int(sys.argv[2]), sys.argv[3:])"
    )
    return [sys.executable, "-I", "-S", "-c", start, root, str(os.getpid()), *arguments]


def main(parent: int, command: list[str]) -> None:
    child = spawn(parent, command)
    try:
        wait(child, {})
    finally:
        status = kill_all(child)
    os._exit(status)


def spawn(parent: int, command: list[str], before_exec: "Callable[[], None] | None" = None) -> int:
    """Makes this process a subreaper, starts the command, and returns its process id."""
    signal.pthread_sigmask(signal.SIG_BLOCK, HANDLED_SIGNALS)
    linux.prctl(PR_SET_PDEATHSIG, signal.SIGTERM)
    linux.prctl(PR_SET_CHILD_SUBREAPER, 1)
    if os.getppid() != parent:  # it died before we asked to be told
        sys.exit()
    if child := os.fork():
        return child
    try:
        os.setpgid(0, 0)
        linux.prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        if before_exec:
            os.get_exec_path()  # it imports a module, which the sandbox may not let us read
            before_exec()
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, HANDLED_SIGNALS)
        os.execvp(command[0], command)
    except OSError as error:
        print(f"cannot run {command[0]}: {error.strerror}", file=sys.stderr, flush=True)
    finally:
        os._exit(CANNOT_RUN)


def wait(child: int, handlers: "dict[int, Callable[[int], None]]") -> None:
    """Until the command exits or SIGTERM arrives. Calls a descriptor's handler when it is ready."""
    signals, wake = os.pipe2(os.O_NONBLOCK)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    for number in HANDLED_SIGNALS:
        signal.signal(number, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, HANDLED_SIGNALS)
    while True:
        # The command stays unreaped, so that its group's id cannot pass to another.
        while ended := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            if ended.si_pid == child:
                return
            os.waitpid(ended.si_pid, 0)
        ready = select.select([signals, *handlers], [], [])[0]
        received = os.read(signals, 4096) if signals in ready else b""
        if signal.SIGTERM in received:
            return
        if signal.SIGINT in received:
            os.kill(child, signal.SIGTERM)
        if not received:
            for descriptor in handlers.keys() & ready:
                handlers[descriptor](descriptor)


def kill_all(child: int) -> int:
    """Returns the command's status as a shell would. Orphans of any group become our children."""
    for kill in (os.kill, os.killpg):
        try:
            kill(child, signal.SIGKILL)
        except ProcessLookupError:
            continue
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    try:
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                for orphan, _ in linux.processes_by_parent().get(os.getpid(), []):
                    os.kill(orphan, signal.SIGKILL)
                os.waitpid(-1, 0)
    except ChildProcessError:
        return status if status >= 0 else 128 - status
