import os

import psutil
import pytest

from sparring.runtime.machine import cpu_limit, memory_limit
from sparring.runtime.time_budget import TimeBudget

GB = 2**30
LAYOUTS = {
    "version 2, limited above its own group": {
        "proc/self/cgroup": "0::/jobs/ours\n",
        "sys/fs/cgroup/jobs/cpu.max": "50000 100000\n",
        "sys/fs/cgroup/jobs/memory.max": f"{GB}\n",
        "sys/fs/cgroup/jobs/ours/cpu.max": "max 100000\n",
        "sys/fs/cgroup/jobs/ours/memory.max": "max\n",
    },
    "version 1, in a container that sees only its own group": {
        "proc/self/cgroup": "4:memory:/docker/1f\n2:cpu,cpuacct:/docker/1f\n1:cpuset:/\n0::/\n",
        "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": "25000\n",
        "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "50000\n",
        "sys/fs/cgroup/memory/memory.limit_in_bytes": f"{GB}\n",
    },
    "version 1, mounted under another order of its controllers": {
        "proc/self/cgroup": "4:memory:/\n2:cpuacct,cpu:/\n",
        "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "25000\n",
        "sys/fs/cgroup/cpu/cpu.cfs_period_us": "50000\n",
        "sys/fs/cgroup/memory/memory.limit_in_bytes": f"{GB}\n",
    },
}
UNLIMITED = {
    "proc/self/cgroup": "4:memory:/\n2:cpu:/\n",
    "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "-1\n",
    "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000\n",
    "sys/fs/cgroup/memory/memory.limit_in_bytes": "9223372036854771712\n",
}


def limits(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return cpu_limit(root), memory_limit(root)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_cgroups_limits_are_the_machines(tmp_path, layout):
    assert limits(tmp_path, LAYOUTS[layout]) == (0.5, GB)


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux has an affinity")
@pytest.mark.parametrize("files", [UNLIMITED, {}], ids=["no quota", "no cgroups"])
def test_without_limits_the_hardware_counts(tmp_path, files):
    assert limits(tmp_path, files) == (len(os.sched_getaffinity(0)), psutil.virtual_memory().total)


def test_a_time_budget_allows_its_burst_and_then_its_share(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr("sparring.runtime.time_budget.time.monotonic", lambda: clock[0])
    budget, rests = TimeBudget(share=0.1, burst=1), []
    for _ in range(1000):
        clock[0] += 0.5
        rests.append(budget.spend(0.5))
        clock[0] += rests[-1]
    assert rests[:2] == [0, 0]
    assert pytest.approx(1 + 0.1 * clock[0]) == 500
