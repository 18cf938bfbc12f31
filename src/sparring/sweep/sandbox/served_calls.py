"""The system calls that a reaper carries out for its command, if they are allowed.

None is handed back to the kernel, since the command could change an argument after the check.
"""

import ctypes
import errno
import fcntl
import os
import socket
import struct

from sparring.sweep.sandbox.seccomp import CHMOD, CONNECT, FCHMOD

RECEIVE, SEND, ADD_DESCRIPTOR = 0xC0502100, 0xC0182101, 0x40182103
REPLACE_DESCRIPTOR = 1
AT_FDCWD, LONGEST_PATH = -100, 4096
LOOPBACK, CONNECT_SECONDS = "127.0.0.1", 5


def serve(listener: int, folders: list[str], port: int) -> None:
    """One call: a `chmod` of a file in these folders, or a `connect` to this port on loopback."""
    request, error = bytearray(80), 0
    fcntl.ioctl(listener, RECEIVE, request)
    request_id, pid, _, call, _, _, *arguments = struct.unpack("QIIiIQ6Q", request)
    process = f"/proc/{pid}"
    try:
        if call == CONNECT:
            _check_address(process, arguments[1], port)
            _connect(listener, request_id, process, ctypes.c_int(arguments[0]).value, port)
        else:
            _chmod(*_requested_change(process, call, arguments), folders)
    except (OSError, OverflowError) as failure:
        error = getattr(failure, "errno", None) or errno.EFAULT
    fcntl.ioctl(listener, SEND, struct.pack("QqiI", request_id, 0, -error, 0))


def _check_address(process: str, pointer: int, port: int) -> None:
    allowed = struct.pack("H", socket.AF_INET) + port.to_bytes(2) + socket.inet_aton(LOOPBACK)
    if not port or _read(process, pointer, len(allowed)) != allowed:
        raise OSError(errno.EACCES, "")


def _connect(listener: int, request_id: int, process: str, descriptor: int, port: int) -> None:
    """Puts a connected socket in the place of the command's own."""
    with open(f"{process}/fdinfo/{descriptor}", "rb") as about:
        flags = int(about.read().partition(b"flags:")[2].split()[0], 8)
    with socket.socket() as connected:
        connected.settimeout(CONNECT_SECONDS)
        connected.connect((LOOPBACK, port))
        connected.setblocking(not flags & os.O_NONBLOCK)
        fields = (REPLACE_DESCRIPTOR, connected.fileno(), descriptor, flags & os.O_CLOEXEC)
        fcntl.ioctl(listener, ADD_DESCRIPTOR, struct.pack("Q4I", request_id, *fields))


def _chmod(path: str, mode: int, folders: list[str]) -> None:
    handle = os.open(path, os.O_PATH)  # what is checked is then what is changed
    try:
        held = f"/proc/self/fd/{handle}"
        real = os.readlink(held) + "/"
        if not any(real.startswith(folder + "/") for folder in folders):
            raise OSError(errno.EROFS, "")
        os.chmod(held, mode & 0o1777)
    finally:
        os.close(handle)


def _requested_change(process: str, call: int, arguments: list[int]) -> tuple[str, int]:
    if call == CHMOD:
        arguments = [AT_FDCWD, *arguments]
    start = ctypes.c_int(arguments[0]).value
    base = f"{process}/cwd" if start == AT_FDCWD else f"{process}/fd/{start}"
    if call == FCHMOD:
        return base, arguments[1]
    path = os.fsdecode(_read(process, arguments[1], LONGEST_PATH).split(b"\0")[0])
    if path.startswith("/proc/self/"):
        path = process + path.removeprefix("/proc/self")
    return os.path.join(base, path) if path else base, arguments[2]


def _read(process: str, pointer: int, size: int) -> bytes:
    with open(f"{process}/mem", "rb", buffering=0) as memory:
        return os.pread(memory.fileno(), size, pointer)
