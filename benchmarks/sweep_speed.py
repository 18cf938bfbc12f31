"""How busy a sweep keeps a server, how its memory grows, and how long an audit takes."""

import json
import shutil
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks.stack import SPARRING, sparring_json
from benchmarks.table import Row
from benchmarks.toy_checkpoints import SCRIPTED_VLLM, answer, call, write_checkpoint
from sparring.runtime.processes.die_with_parent import dying_with_parent
from sparring.runtime.rpc.listener import Listener, free_port
from sparring.sweep.tasks.bundle import MANIFEST

EXAMPLES = Path(__file__).parents[1] / "examples/bundle"
TASKS, WORKERS, TURN_SECONDS, CHECKPOINTS = 200, 32, 0.5, 18
TURNS = [
    call("list_dir"),
    call("bash", command="seq 500 | grep -v 7"),
    call("write_file", path="greeting.txt", content="hello"),
    call("bash", command="cat greeting.txt"),
    answer(),
]


def write_bundle(folder: Path) -> Path:
    manifest = json.loads((EXAMPLES / MANIFEST).read_text())
    tasks = [{"task_id": f"data_{number}"} for number in range(TASKS)]
    for task in tasks:
        shutil.copytree(EXAMPLES / "data_port", folder / task["task_id"])
    (folder / MANIFEST).write_text(json.dumps(manifest | {"task_count": TASKS, "tasks": tasks}))
    return folder


def measured_sweep(
    folder: Path, turns: list[str], seconds: float, *flags: object
) -> tuple[float, int]:
    """The share of the workers' time, from first request to last reply, that the server spent
    on turns; and the sweep's peak resident memory."""
    model = write_checkpoint(folder / "model", {"": turns}, seconds=seconds)
    port = free_port(Listener("127.0.0.1", 0))
    url = f"http://127.0.0.1:{port}"
    serve = [*SCRIPTED_VLLM, str(model), "--port", str(port), "--served-model-name", "model"]
    words = ["eval", "run", "--output", folder / "out", "--model", model]
    words += ["--endpoint", f"{url}/v1", "--set", f"workers={WORKERS}"]
    with subprocess.Popen(dying_with_parent(serve)) as server:
        quiet = subprocess.DEVNULL
        sweep = psutil.Popen([*SPARRING, *map(str, (*words, *flags))], stdout=quiet, stderr=quiet)
        peak = 0
        while sweep.poll() is None:
            peak = max(peak, sweep.memory_info().rss)
            time.sleep(0.2)
        served = json.load(urllib.request.urlopen(f"{url}/turns"))
        server.kill()
    if sweep.returncode:
        sys.exit("the sweep failed")
    span = max(end for _, end in served) - min(start for start, _ in served)
    return len(served) * seconds / (WORKERS * span), peak


def rows(folder: Path) -> Iterator[Row]:
    bundle = write_bundle(folder / "bundle")
    tasks = ("--tasks", bundle)
    for sandbox in ("bubblewrap", "landlock"):
        busy, _ = measured_sweep(
            folder / sandbox, TURNS, TURN_SECONDS, *tasks, "--sandbox", sandbox
        )
        what = f"Server busy over 200 five-turn episodes, scored, under {sandbox}"
        yield Row(what, f"{busy:.1%}", "", "95%", busy >= 0.95)
    few, many = (
        measured_sweep(folder / str(n), TURNS, 0, *tasks, "--samples", n, "--no-score")[1] / 1e6
        for n in (1, 10)
    )
    beside = f"{few:.0f} MB over 200"
    yield Row("Peak memory over 2,000 episodes", f"{many:.0f} MB", beside, "flat", many < 1.1 * few)
    output = folder / "1/out"
    for number in range(1, CHECKPOINTS):
        shutil.copytree(output / "model", output / f"model{number}")
    began = time.monotonic()
    result = sparring_json("eval", "audit", "--tasks", bundle, "--output", output)
    seconds, count = time.monotonic() - began, sum(m["complete"] for m in result["models"])
    yield Row(f"Audit of {count:,} samples", f"{seconds:.1f} s", "", "under 10 s", seconds < 10)
