"""A filter on the system calls that Landlock leaves open.

Landlock governs neither a file's mode nor which host a connection leads to. So the filter hands
each `chmod` and `connect` to the reaper, and `served_calls` decides.
"""

import ctypes
import errno
import os
import struct

from sparring.runtime.processes.linux import syscall

ARM = os.uname().machine == "aarch64"


def _calls(on_x86: list[int], on_arm: list[int]) -> list[int]:
    return on_arm if ARM else on_x86


ARCHITECTURE = 0xC00000B7 if ARM else 0xC000003E
SECCOMP, SOCKET, SOCKETPAIR, PRLIMIT = _calls([317, 41, 53, 302], [277, 198, 199, 261])
CHMOD, FCHMOD, FCHMODAT, FCHMODAT2 = _calls([90, 91, 268, 452], [-1, 52, 53, 452])
CONNECT, LISTEN = _calls([42, 50], [203, 201])
SENDTO, SENDMSG, SENDMMSG = _calls([44, 46, 307], [206, 211, 269])
LEAVE_GROUP = _calls([109, 112], [154, 157])
CHANGE_OWNER = _calls([92, 93, 94, 260], [54, 55])
CHANGE_ATTRIBUTES = [*_calls([188, 189, 190, 197, 198, 199], [5, 6, 7, 14, 15, 16]), 463, 466]
SEND_SIGNAL = [*_calls([62, 129, 200, 234, 297], [129, 130, 131, 138, 240]), 424]
SYSTEM_V = _calls([29, 30, 31, 64, 65, 66, 68, 69, 70, 71, 220], [*range(186, 197)])
KEYRINGS = _calls([248, 249, 250], [217, 218, 219])
IO_URING_SETUP = 425
FIRST_X32_CALL = 0x40000000

LOAD, AND, IF_EQUAL, IF_AT_LEAST, RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
NUMBER_AT, ARCHITECTURE_AT, ARGUMENTS_AT = 0, 4, 16
ALLOW, NOTIFY, FAIL_WITH = 0x7FFF0000, 0x7FC00000, 0x00050000
FAKE_SUCCESS, REFUSE = FAIL_WITH | 0, FAIL_WITH | errno.EPERM
SET_FILTER, NEW_LISTENER = 1, 8
AF_UNIX, AF_INET, SOCK_STREAM, IPPROTO_TCP, MSG_FASTOPEN = 1, 2, 1, 6, 0x20000000
ALL_BITS, SOCKET_TYPE_BITS = 0xFFFFFFFF, 0xF

Instruction = tuple[int, int, int, int]


def install(*, tcp: bool, signals: bool) -> int:
    """Returns the descriptor that receives a notification for each `chmod` and `connect`."""
    actions = {
        NOTIFY: [call for call in (CHMOD, FCHMOD, FCHMODAT, FCHMODAT2, CONNECT) if call >= 0],
        FAKE_SUCCESS: [*LEAVE_GROUP, *CHANGE_OWNER],  # in one group, one signal ends them all
        FAIL_WITH | errno.ENOTSUP: CHANGE_ATTRIBUTES,
        REFUSE: [IO_URING_SETUP, LISTEN, *SYSTEM_V, *KEYRINGS]
        + ([] if signals else SEND_SIGNAL)
        + ([] if tcp else [SOCKET]),
    }
    program: list[Instruction] = [
        (LOAD, 0, 0, ARCHITECTURE_AT),
        (IF_EQUAL, 1, 0, ARCHITECTURE),
        (RETURN, 0, 0, REFUSE),
        (LOAD, 0, 0, NUMBER_AT),
        (IF_AT_LEAST, 0, 1, FIRST_X32_CALL),
        (RETURN, 0, 0, REFUSE),
    ]
    for action, calls in actions.items():
        for call in calls:
            program += [(IF_EQUAL, 0, 1, call), (RETURN, 0, 0, action)]
    stream = (SOCKET_TYPE_BITS, SOCK_STREAM)
    program += _only_with(SOCKET, (ALL_BITS, AF_INET), stream, (ALL_BITS ^ IPPROTO_TCP, 0))
    program += _only_with(SOCKETPAIR, (ALL_BITS, AF_UNIX), stream)
    program += _only_with(PRLIMIT, (ALL_BITS, 0))
    # With this flag, sending connects a socket.
    anything, no_fast_open = (0, 0), (MSG_FASTOPEN, 0)
    program += _only_with(SENDMSG, anything, anything, no_fast_open)
    for call in (SENDTO, SENDMMSG):
        program += _only_with(call, anything, anything, anything, no_fast_open)
    program.append((RETURN, 0, 0, ALLOW))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *line) for line in program))
    header = struct.pack("HP", len(program), ctypes.addressof(code))
    return syscall(SECCOMP, SET_FILTER, NEW_LISTENER, header)


def _only_with(call: int, *arguments: tuple[int, int]) -> list[Instruction]:
    """Allows the call if, for each argument, these bits have this value."""
    checks: list[Instruction] = []
    for index, (bits, value) in enumerate(arguments):
        checks += [(LOAD, 0, 0, ARGUMENTS_AT + 8 * index), (AND, 0, 0, bits)]
        checks += [(IF_EQUAL, 1, 0, value), (RETURN, 0, 0, REFUSE)]
    return [(IF_EQUAL, 0, len(checks) + 1, call), *checks, (RETURN, 0, 0, ALLOW)]
