"""Runs a command, and ends all its descendants when it ends, or when our own parent does.

SIGTERM ends them at once; SIGINT passes a SIGTERM to the command. A warden starts for every tool
call, so it imports the C halves of `signal` and `socket`, which load in a tenth of the time.
"""

import _signal as signal  # type: ignore[import-not-found]
import _socket as socket
import os
import select
import struct
import sys

from sparring.sweep.sandbox import kernel, landlock, seccomp

PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER = 1, 36
CANNOT_RUN = 127
HEEDED = {signal.SIGTERM, signal.SIGINT, signal.SIGCHLD}


def warded(command: list[str], rules: list[str] | None = None) -> list[str]:
    """The command to spawn instead, from a thread that outlives it. Any rules, each of
    `read=PATH`, `write=PATH` or `port=N`, put it under Landlock."""
    root = __file__.rsplit(os.sep, __name__.count(".") + 1)[0]
    start = f"import sys; sys.path.append(sys.argv.pop(1)); import {__name__} as w; w.main()"
    words = [root, str(os.getpid()), *(rules or []), "--", *command]
    return [sys.executable, "-I", "-S", "-c", start, *words]


def main() -> None:
    end = sys.argv.index("--")
    rules: dict[str, list[str]] = {"read": [], "write": [], "port": []}
    for kind, _, value in (rule.partition("=") for rule in sys.argv[2:end]):
        rules[kind].append(value)
    signal.pthread_sigmask(signal.SIG_BLOCK, HEEDED)
    kernel.prctl(PR_SET_PDEATHSIG, signal.SIGTERM)
    kernel.prctl(PR_SET_CHILD_SUBREAPER, 1)
    if os.getppid() != int(sys.argv[1]):
        return
    ours, theirs = socket.socketpair()
    if not (child := os.fork()):
        _become(sys.argv[end + 1 :], rules, theirs)
    theirs.close()
    try:
        parcels = ours.recvmsg(1, socket.CMSG_SPACE(4))[1]
        listeners = [struct.unpack("i", parcel[2])[0] for parcel in parcels]
        _watch(child, listeners, [path for path in rules["write"] if os.path.isdir(path)])
    finally:
        status = os.waitstatus_to_exitcode(_end_all(child))
    os._exit(status if status >= 0 else 128 - status)


def _become(command: list[str], rules: dict[str, list[str]], warden: socket.socket) -> None:
    try:
        os.setpgid(0, 0)
        kernel.prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        if rules["read"]:
            port = max(map(int, rules["port"]), default=0)
            landlock.restrict(rules["read"], rules["write"], port)
            scoped = landlock.version() >= landlock.WITH_SCOPES
            listener = struct.pack("i", seccomp.install(tcp=port > 0, signals=scoped))
            warden.sendmsg([b"."], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, listener)])
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, HEEDED)
        os.execvp(command[0], command)
    except OSError as error:
        print(f"cannot run {command[0]}: {error.strerror}", file=sys.stderr, flush=True)
    finally:
        os._exit(CANNOT_RUN)


def _watch(child: int, listeners: list[int], writable: list[str]) -> None:
    """Until the command ends, or we are told to end it."""
    signals, wake = os.pipe2(os.O_NONBLOCK)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    for number in HEEDED:
        signal.signal(number, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, HEEDED)
    while True:
        # The command stays unreaped, so that its group's id cannot pass to another.
        while ended := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            if ended.si_pid == child:
                return
            os.waitpid(ended.si_pid, 0)
        ready = select.select([signals, *listeners], [], [])[0]
        received = os.read(signals, 4096) if signals in ready else b""
        if signal.SIGTERM in received:
            return
        if signal.SIGINT in received:
            os.kill(child, signal.SIGTERM)
        if ready != [signals] and not received:
            try:
                seccomp.answer(listeners[0], writable)
            except OSError:  # whoever asked has died
                continue


def _end_all(child: int) -> int:
    """Returns the command's wait status. Orphans become our children, whatever their group."""
    for kill in (os.kill, os.killpg):
        try:
            kill(child, signal.SIGKILL)
        except ProcessLookupError:
            continue
    status = os.waitpid(child, 0)[1]
    try:
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                for orphan, _ in kernel.processes_by_parent().get(os.getpid(), []):
                    os.kill(orphan, signal.SIGKILL)
                os.waitpid(-1, 0)
    except ChildProcessError:
        return status
