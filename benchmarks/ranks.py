"""Data-parallel ranks: their speed with a small ResNet, and training on two `torchrun` nodes."""

import contextlib
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks.meter import TURNS
from benchmarks.release import COMMIT, unpacked_release
from benchmarks.stack import SPARRING, sparring_json
from benchmarks.table import Row
from benchmarks.turns import Taker, take_turn
from sparring.errors import SparringError
from sparring.runs.status import find_status
from sparring.runtime.bus.embedded import server_command, server_input
from sparring.runtime.rpc.listener import LOOPBACK, Listener, free_port

MODULE, SAMPLES = "benchmarks.ranks", 300_000
BATCH, SECONDS, LEAST_OF_SEPARATE = 256, 1, 0.85


def speed(folder: Path) -> Iterator[Row]:
    """In turns: one learner, the release's, two separate ones, and two ranks."""
    group = {"WORLD_SIZE": "2", "MASTER_ADDR": LOOPBACK, "TORCHELASTIC_RESTART_COUNT": "0"}
    group["MASTER_PORT"] = str(free_port(Listener(LOOPBACK, 0)))
    variables = [os.environ, unpacked_release(folder / "release"), os.environ, os.environ]
    variables += [os.environ | group | {"RANK": rank, "LOCAL_RANK": rank} for rank in "10"]
    with contextlib.ExitStack() as stack:
        one, released, first, second, _, ranks = (
            stack.enter_context(Taker("learner_clock.py", BATCH, each)) for each in variables
        )
        take_turn(0, one, released, first, second, ranks)
        for _turn in range(TURNS):
            for takers in ([one], [released], [first, second], [ranks]):
                take_turn(SECONDS, *takers)
    what = f"Samples a second of a 3x48 ResNet in batches of {BATCH}"
    ours, theirs = one.meter.rate, released.meter.rate
    yield Row(
        f"{what}, one rank", f"{ours:,.0f}", f"{COMMIT} {theirs:,.0f}", "no fewer", ours >= theirs
    )
    separate = first.meter.rate + second.meter.rate
    share = ranks.meter.rate / separate
    yield Row(
        f"{what}, two ranks",
        f"{ranks.meter.rate:,.0f} ({share:.0%})",
        f"two separate learners {separate:,.0f}",
        f"{LEAST_OF_SEPARATE:.0%}",
        share >= LEAST_OF_SEPARATE,
    )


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
    yield from speed(folder)
    yield two_nodes(folder / "nodes" / "run")


if __name__ == "__main__":
    _train_on_two_nodes(Path(sys.argv[1]))
