"""Data-parallel ranks: their speed with a small ResNet, and training on two `torchrun` nodes."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks.stack import SPARRING, ServiceStack, set_flags, sparring_json
from benchmarks.table import Row
from sparring.errors import SparringError
from sparring.runs.status import find_status
from sparring.runtime.bus.embedded import server_command, server_input

MODULE, SECONDS, SAMPLES = "benchmarks.ranks", 25, 300_000
RESNET = ["network.kind=resnet", "network.width=48", "network.blocks=3"]
RESNET += ["training.samples_per_insert=0", "training.min_samples=1024", "services.threads=1"]
RESNET += ["training.steps_per_version=10", "selfplay.games=64", "search.simulations=2"]


def steps_a_second(run: Path, learners: int, batch: int) -> float:
    """Self-play is stopped, so that the ranks have the cores."""
    flags = (
        "--learners",
        learners,
        *set_flags(*RESNET, f"training.batch_size={batch}", "evaluation.share=0"),
    )
    with ServiceStack("xiangqi", run, *flags) as stack:
        stack.wait_until_training()
        players = [p for p in stack.processes() if {"selfplay", "inference"} & {*p.cmdline()}]
        for process in players:
            process.suspend()
        seen: dict[float, float] = {}  # when each count of steps was first shown
        while len(seen) < 3 or max(seen.values()) - min(seen.values()) < SECONDS:
            seen.setdefault(stack.status().metrics["steps"], time.monotonic())
            time.sleep(0.1)
        for process in players:
            process.resume()
    _, (first, began), *_, (last, ended) = seen.items()
    return (last - first) / (ended - began)


def speed(folder: Path, batch: int) -> Row:
    one, two = (steps_a_second(folder / f"{batch}-{n}", n, batch) for n in (1, 2))
    what = f"Steps a second of a 3x48 ResNet in batches of {batch:,}, two ranks"
    figure = f"{two:.2f} ({two / one:.2f}x)"
    return Row(what, figure, f"one rank {one:.2f}", "1.6x", two >= 1.6 * one)


def two_nodes(run: Path) -> Row:
    """torchrun listens on every interface, so it gets a network namespace of its own."""
    alone = ["unshare", "--user", "--map-root-user", "--net", sys.executable, "-m", MODULE]
    endings = json.loads(subprocess.check_output([*alone, str(run)]))
    found = sparring_json("match", run, "greedy", "--games", 100)
    figure = "{:.1%} [{:.0%}, {:.0%}]".format(found["score"], *found["score_interval"])
    what = f"Two torchrun nodes, {SAMPLES:,} samples of xiangqi: its score against greedy"
    return Row(
        what, figure, f"exit statuses {endings}", "over 50%", found["score_interval"][0] > 0.5
    )


def _train_on_two_nodes(run: Path) -> None:
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    home = run.with_name("redis")
    home.mkdir(parents=True)
    redis = subprocess.Popen(server_command(home, 6379), stdin=subprocess.PIPE, stdout=sys.stderr)
    assert redis.stdin
    redis.stdin.write(server_input(""))
    redis.stdin.close()
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nnodes=2", "--no-python"]
    learner = ["--", *SPARRING, "serve", "learner", "xiangqi", f"--run={run}"]
    nodes = [subprocess.Popen([*torchrun, f"--node-rank={node}", *learner]) for node in (0, 1)]
    others = [subprocess.Popen([*SPARRING, "serve", name]) for name in ("selfplay", "inference")]
    try:
        while _samples(run) < SAMPLES and all(node.poll() is None for node in nodes):
            time.sleep(1)
        psutil.Process(nodes[0].pid).children()[0].terminate()
        print(json.dumps([node.wait(120) for node in nodes]))
    finally:
        for process in (*nodes, *others, redis):
            if process.poll() is None:
                process.terminate()
                process.wait()


def _samples(run: Path) -> int:
    try:
        return int(find_status(str(run)).samples)
    except SparringError:
        return 0


def rows(folder: Path) -> Iterator[Row]:
    yield from (speed(folder, batch) for batch in (256, 1024))
    yield two_nodes(folder / "nodes" / "run")


if __name__ == "__main__":
    _train_on_two_nodes(Path(sys.argv[1]))
