"""The cores and the memory that this process may use, within a container's limits."""

import contextlib
import math
import os
import resource
from collections.abc import Iterator
from pathlib import Path

import psutil

FOR_CODE = 300e6  # bytes of address space, which compiling and threads may still take


def cpu_limit(root: Path = Path("/")) -> float:
    """In cores. A cgroup's quota may be a fraction of one."""
    has_affinity = hasattr(os, "sched_getaffinity")
    limits: list[float] = [len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1]
    for group in _cgroups(root, "cpu"):
        version_1 = _numbers(group / "cpu.cfs_quota_us") + _numbers(group / "cpu.cfs_period_us")
        match _numbers(group / "cpu.max") or version_1:
            case [quota, period]:
                limits.append(quota / period)
    return min(limits)


def cores() -> int:
    """How many busy threads there is room for."""
    return math.ceil(cpu_limit())


def memory_limit(root: Path = Path("/")) -> int:
    """In bytes, without swap."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for group in _cgroups(root, "memory"):
        limits += _numbers(group / "memory.max") + _numbers(group / "memory.limit_in_bytes")
    return min(limits)


def memory_left() -> float:
    """What this process can still take, in bytes: within what is free, and within `ulimit`."""
    used = psutil.Process().memory_info()
    limits: list[float] = [psutil.virtual_memory().available, memory_limit() - used.rss]
    data = getattr(used, "data", used.vms)  # which only Linux counts apart
    for kind, taken in ((resource.RLIMIT_AS, used.vms), (resource.RLIMIT_DATA, data)):
        if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
            limits.append(limit - taken - FOR_CODE)
    return max(min(limits), 0)


def _cgroups(root: Path, controller: str) -> Iterator[Path]:
    """This process's group and those above it, in cgroup v1 and v2. A container may see its own
    group at the top of the mount, whatever the path says."""
    with contextlib.suppress(OSError):
        for line in os.fsdecode((root / "proc/self/cgroup").read_bytes()).splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                group = Path(name.lstrip("/"))
                # In version 1 a link has each controller's name, however their mount is called.
                mounts = (controllers, controller) if controllers else ("",)
                for mount in mounts:
                    top = root / "sys/fs/cgroup" / mount
                    yield from (top / path for path in (group, *group.parents))


def _numbers(path: Path) -> list[int]:
    """Less "max" and "-1", which mean no limit."""
    try:
        return [int(word) for word in path.read_text().split() if word.isdecimal()]
    except OSError:
        return []
