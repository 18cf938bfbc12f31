"""Self-play's throughput as replicas outnumber the cores, and what each service costs."""

import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from prometheus_client.parser import text_string_to_metric_families

from benchmarks.stack import ServiceStack, set_flags, title
from benchmarks.table import Row
from sparring.v1.learner_pb2 import PauseRequest

METRICS_PORT, SECONDS = 19_300, 25
REPLICAS = (1, 2, 4, 16)
BY_TREE = ("--set", "search.method=gumbel")  # whose positions inference evaluates, and counts
UNLIMITED = ("--set", "training.samples_per_insert=0", "--set", "services.max_backlog=100000000")


def metric(offset: int, name: str) -> float:
    with urllib.request.urlopen(f"http://127.0.0.1:{METRICS_PORT + offset}/metrics") as reply:
        families = text_string_to_metric_families(reply.read().decode())
        return sum(s.value for family in families for s in family.samples if s.name == name)


def started(preset: str, run: Path, replicas: int, *flags: str) -> ServiceStack:
    quiet = ("--set", "evaluation.share=0", "--metrics-port", METRICS_PORT)
    plain = set_flags("services.cores=2", "services.spend_surplus=false")
    return ServiceStack(preset, run, "--selfplay", replicas, *quiet, *plain, *flags)


def throughput(run: Path, replicas: int, *, paused: bool = False) -> float:
    """Positions evaluated a second. Finished games would lag by minutes with many replicas."""
    with started("xiangqi", run, replicas, *BY_TREE, *UNLIMITED) as stack:
        stack.wait_until_training(replicas)
        if paused:
            stack.learner.Pause(PauseRequest())
        time.sleep(10)
        began, before = time.monotonic(), metric(0, "sparring_batch_rows_sum")
        time.sleep(SECONDS)
        return (metric(0, "sparring_batch_rows_sum") - before) / (time.monotonic() - began)


class Throughput(NamedTuple):
    samples: float
    rows: float
    network_seconds: float
    sent_bytes: float
    versions: float
    cpu: dict[str, float]


def totals(stack: ServiceStack) -> Throughput:
    cpu = {title(process): sum(process.cpu_times()[:4]) for process in stack.launcher.children()}
    return Throughput(
        metric(3, "sparring_sent_samples_total"),
        metric(0, "sparring_batch_rows_sum"),
        metric(0, "sparring_batch_seconds_sum"),
        metric(3, "sparring_sent_bytes_total"),
        stack.status().version,
        cpu,
    )


def costs(preset: str, run: Path) -> Row:
    """For each core that selfplay keeps busy."""
    with started(preset, run, 1) as stack:
        stack.wait_until_training()
        time.sleep(SECONDS)
        before = totals(stack)
        time.sleep(SECONDS)
        after, verdict = totals(stack), stack.status().bottleneck
        model = next((run / "checkpoints").glob("v*[0-9]/model.safetensors")).stat().st_size
    cpu = {name: after.cpu[name] - seconds for name, seconds in before.cpu.items()}
    played = cpu.pop("selfplay")
    samples, rows, network, sent, versions = (
        (b - a) / played for a, b in zip(before[:-1], after[:-1], strict=True)
    )
    figure = (
        f"{samples:,.0f} samples/s, {rows:,.0f} rows/s, {sent / 1e6:.2f} MB/s of experience, "
        f"{versions * model / 1e6:.2f} MB/s of weights ({model / 1e6:.2f} MB each)"
    )
    cores = ", ".join(f"{name} {seconds / played:.3f}" for name, seconds in cpu.items())
    beside = f"cores: {cores}; in the network {network:.2f}; bottleneck {verdict}"
    return Row(f"{preset}, for a core of self-play", figure, beside, "", True)


def rows(run: Path) -> Iterator[Row]:
    """With no rate limit the learner trains on whatever share of the cores it gets, so a paused
    one is measured too."""
    for learner, paused in (("training", False), ("paused", True)):
        rates = {n: throughput(run / f"{learner}-{n}", n, paused=paused) for n in REPLICAS}
        many, best = rates[REPLICAS[-1]], max(rates.values())
        what = f"Positions evaluated a second, 16 replicas, no rate limit, learner {learner}"
        beside = "; ".join(f"{n}: {rates[n]:,.0f}" for n in REPLICAS[:-1])
        yield Row(what, f"{many:,.0f} ({many / best:.0%})", beside, "80%", many >= 0.8 * best)
    for preset in ("xiangqi", "holdem", "leduc", "holdem-blueprint"):
        yield costs(preset, run / preset)
