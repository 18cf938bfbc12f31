"""Asks the operating system to favour a process's throughput. Where it cannot, nothing changes."""

import contextlib
import ctypes
import os
import platform
import sys

M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD = -1, -2, -3


def keep_freed_memory() -> None:
    """Stops glibc from returning each batch's buffers to the kernel and faulting them in again."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, 8 * 2**20)
        mallopt(M_TRIM_THRESHOLD, 64 * 2**20)
        mallopt(M_TOP_PAD, 4 * 2**20)


def keep_freed_activations() -> None:
    """The same for a ResNet's far larger buffers, whose page faults take a fifth of a step."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, 32 * 2**20)  # the most that glibc allows
        mallopt(M_TRIM_THRESHOLD, 2**30)


def wake_without_preempting() -> None:
    """Stops gRPC's threads from interrupting a batch, and emptying its caches, at every packet.

    It holds for this thread and those that it starts later. Their share of the cores is the same.
    """
    if sys.platform == "linux" and os.sched_getscheduler(0) == os.SCHED_OTHER:
        with contextlib.suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
