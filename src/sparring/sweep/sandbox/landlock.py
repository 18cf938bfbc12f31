"""Landlock: which files a process may open."""

import os
import struct

from sparring.runtime.processes.linux import prctl, syscall

CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
CAPSET = {"x86_64": 126, "aarch64": 91}
PR_SET_NO_NEW_PRIVS, CAPABILITY_VERSION = 38, 0x20080522
PATH_RULE = 1

# Before the third version of its interface, any file could be truncated.
LEAST_VERSION, WITH_PORTS, WITH_SCOPES = 3, 4, 6

EXECUTE, WRITE_FILE, READ_FILE, READ_FOLDER, TRUNCATE = 1, 2, 4, 8, 1 << 14
EVERY_RIGHT = (1 << 15) - 1
FILE_RIGHTS = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE
BIND_TCP, CONNECT_TCP = 1, 2
ABSTRACT_SOCKETS, SIGNALS = 1, 2


def version() -> int:
    """0 where the kernel has no Landlock, or we do not know the processor's system calls."""
    try:
        return syscall(CREATE_RULESET, None, 0, 1) if os.uname().machine in CAPSET else 0
    except OSError:
        return 0


def restrict(readable: list[str], writable: list[str]) -> None:
    """For good, and for every descendant. Root loses its capabilities too."""
    found = version()
    ports = BIND_TCP | CONNECT_TCP if found >= WITH_PORTS else 0
    scopes = ABSTRACT_SOCKETS | SIGNALS if found >= WITH_SCOPES else 0
    handled = struct.pack("QQQ", EVERY_RIGHT, ports, scopes)
    ruleset = syscall(CREATE_RULESET, handled, len(handled), 0)
    for paths, rights in ((readable, EXECUTE | READ_FILE | READ_FOLDER), (writable, EVERY_RIGHT)):
        for path in paths:
            handle = os.open(path, os.O_PATH)
            allowed = rights if os.path.isdir(path) else rights & FILE_RIGHTS
            syscall(ADD_RULE, ruleset, PATH_RULE, struct.pack("=Qi", allowed, handle), 0)
            os.close(handle)
    syscall(CAPSET[os.uname().machine], struct.pack("Ii", CAPABILITY_VERSION, 0), bytes(24))
    prctl(PR_SET_NO_NEW_PRIVS, 1)
    syscall(RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
