"""One call of `sparring train` or `sparring.train`, from its checks to its last rating."""

import contextlib
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import grpc

from sparring.errors import InputError, SparringError, StoppedError, counted
from sparring.llm.chat.model import find_llms
from sparring.players.registry import Engines, find_engines
from sparring.runs.folder import Run, RunFolder, find_model
from sparring.runs.hardware import check_hardware, gpus_for
from sparring.runs.sizing import Sizing, size_run
from sparring.runs.sources import Overrides
from sparring.runs.status import stored_status
from sparring.runtime.processes.interrupts import Interrupts
from sparring.runtime.progress_bar import progress_bar
from sparring.runtime.rpc.channel import open_channel
from sparring.runtime.rpc.listener import Listener
from sparring.storage.disk import check_trees_writable, disk_watched
from sparring.training.evaluator.archive import Archive
from sparring.training.evaluator.rating import available_opponents, rate
from sparring.training.launcher.display import Display
from sparring.training.launcher.metrics_feed import MetricsFeed, OnMetrics
from sparring.training.launcher.own_redis import own_redis
from sparring.training.launcher.services import (
    Addresses,
    ServiceProcesses,
    Wiring,
    check_idle,
    check_redis,
    claimed,
    find_addresses,
)
from sparring.training.launcher.status_poller import StatusPoller
from sparring.training.learner.ranks import check_data_parallel
from sparring.v1.learner_pb2 import LearnerServiceGetStatusResponse as Status

POLL_SECONDS = 0.25
WIND_DOWN_SECONDS, WIND_DOWN_SHARE = 10, 0.1  # of --minutes, kept for saving and the last rating
# Past --minutes, so that even the shortest run has a checkpoint, and one that must first compile
# the engine has learned something.
FIRST_VERSION_SECONDS = 120
ALL_DONE = "it has done all its iterations; raise training.iterations for more"


PageServer = Callable[[Path, Listener], contextlib.AbstractContextManager[str]]
"""Serves a run's web page, and gives its URL."""


class LiveRun(NamedTuple):
    status: Status
    cpu_seconds: float  # of the services and Redis, in this call
    learner: grpc.Channel


@dataclass(frozen=True, kw_only=True)
class TrainConfig:
    overrides: Overrides
    run: Path | None = None  # by default, runs/PRESET
    model: str | None = None
    wiring: Wiring = field(default_factory=Wiring)
    minutes: float | None = None
    samples: int | None = None
    selfplay: bool = True  # False starts no replica this time, whatever the settings say
    learners: int | None = None  # ranks; by default, as many as suit the GPUs
    to_stderr: bool = False  # of the progress
    quiet: bool = False
    until: Callable[[LiveRun], bool] | None = None  # called often; true stops the run
    on_metrics: OnMetrics | None = None


class Ended(NamedTuple):
    folder: RunFolder
    status: Status
    stop_signal: int  # that ended it, or 0


class TrainingPlan(NamedTuple):
    run: Run
    engines: Engines
    sizing: Sizing
    warnings: list[str]


def plan_training(folder: RunFolder, config: TrainConfig) -> TrainingPlan:
    """Refuses a run that could not begin. It writes nothing."""
    check_idle(folder)
    run, engines = folder.plan(config.overrides, config.model), find_engines(config.wiring.engines)
    check_trees_writable(folder.logs, folder.redis, folder.evaluator)
    available_opponents(run.settings, engines)
    find_llms(config.wiring.llms)
    sizing = size_run(run.settings, gpus_for(run.settings), config.learners)
    if not config.selfplay:
        sizing = sizing._replace(selfplay=0)
    check_data_parallel(run.settings, sizing.learners)
    if sizing.learners > sizing.gpus > 0:
        raise InputError(
            f"each of {sizing.learners} learners needs a GPU, and it has {sizing.gpus}"
        )
    return TrainingPlan(run, engines, sizing, check_hardware(run, replicas=sizing.selfplay))


def run_training(config: TrainConfig, serve_page: PageServer | None = None) -> Ended:
    """Everything that can refuse the run comes before its folder is touched."""
    if config.minutes is not None and not 0 < config.minutes < math.inf:
        raise InputError(f"--minutes must be above 0, not {config.minutes:g}")
    seconds = 60 * config.minutes if config.minutes else math.inf
    deadline = time.monotonic() + seconds - min(WIND_DOWN_SECONDS, WIND_DOWN_SHARE * seconds)
    display = Display(seconds, to_stderr=config.to_stderr, quiet=config.quiet)
    folder = RunFolder(config.run or Path("runs", Path(config.overrides.source).stem))
    run, engines, sizing, warnings = plan_training(folder, config)
    addresses = find_addresses(config.wiring, sizing)
    if config.wiring.redis:
        check_redis(config.wiring.redis, folder, run)

    is_reached = _goal(folder, config, sizing.selfplay)
    with (
        Interrupts() as interrupts,
        disk_watched(folder.path),
        claimed(folder, run),
        serve_page(folder.path, addresses.page) if serve_page else contextlib.nullcontext() as page,
        open_channel(addresses.of("learner")) as channel,
        own_redis(folder, addresses.ports.get("redis")) as redis,
        contextlib.closing(
            ServiceProcesses(folder, run, sizing, addresses, config.wiring, redis, display.tell)
        ) as services,
    ):
        _introduce(folder, run, config, addresses, display)
        display.tell(sizing.line())
        if redis:
            command = redis.replica_command(addresses.redis, addresses.of("inference"))
            display.tell(f"add a replica with: {command}")
        if page:
            is_playable = run.settings.game_entry().is_playable_in_page
            uses = "watch it, and play it," if is_playable else "watch it"
            display.tell(f"{uses} at {page}")
        for warning in warnings:
            display.tell(f"warning: {warning}")
        poller = StatusPoller(channel, addresses.of("learner"), display)
        before = stored_status(folder) if run.stored else Status()
        feed = MetricsFeed(config.on_metrics, before, folder.evaluator)

        def is_over(status: Status) -> bool:
            feed.deliver(status)
            has_begun = status.metrics if sizing.selfplay else status.version
            if time.monotonic() >= deadline + (0 if has_begun else FIRST_VERSION_SECONDS):
                return True
            if config.until and config.until(LiveRun(status, services.cpu_seconds(), channel)):
                return True
            return is_reached(status)

        with display.live(), feed.listening(channel):
            try:
                services.start()
                _watch(services, poller, interrupts, is_over)
            except Exception:
                services.stop(poller.is_saving)
                raise
            if poller.status.state == "finished":
                display.tell(ALL_DONE)
            display.tell("saving and stopping")
            failure = services.stop(poller.is_saving)
        _check_saved(folder, poller, failure, interrupted=bool(interrupts.seen))
        if not interrupts.seen and run.settings.evaluation.share:
            _rate_last(folder, run, engines, interrupts, display)
    saved = stored_status(folder)
    feed.finish(saved)
    return Ended(folder, saved, interrupts.seen)


def _goal(folder: RunFolder, config: TrainConfig, replicas: int) -> Callable[[Status], bool]:
    # With a Redis of our own and no replica, nothing else will ever come.
    alone = not (replicas or config.wiring.redis) and bool(folder.imports.folders())

    def is_reached(status: Status) -> bool:
        if config.samples and status.samples >= config.samples:
            return True
        return status.state == "finished" or (alone and status.state == "waiting")

    return is_reached


def _introduce(
    folder: RunFolder, run: Run, config: TrainConfig, addresses: Addresses, display: Display
) -> None:
    verb = "resuming" if run.stored and not run.starts_over() else "starting"
    display.tell(f"{verb} {folder.path} ({run.settings.game}); Ctrl-C saves and stops")
    for change in run.changes():
        display.tell(change)
    if games := folder.imports.total("games"):
        display.tell(
            f"it has {counted(games, 'imported game')}; self-play waits until they are learned"
        )
    if config.selfplay and not run.settings.services.replicas:
        display.tell("services.replicas is 0, so no game is played here; --selfplay 1 changes that")
    if config.model and not run.start:
        display.tell("--model is for new runs; this one resumes from its own checkpoint")
    display.tell(", ".join(f"{name} {addresses.of(name)}" for name in addresses.ports))


def _watch(
    services: ServiceProcesses,
    poller: StatusPoller,
    interrupts: Interrupts,
    is_over: Callable[[Status], bool],
) -> None:
    while not interrupts.seen:
        time.sleep(POLL_SECONDS)
        services.tend()
        poller.poll()
        if is_over(poller.status):
            return


def _check_saved(
    folder: RunFolder, poller: StatusPoller, failure: str, *, interrupted: bool
) -> None:
    saved = stored_status(folder)
    if not saved.version and not interrupted:
        raise SparringError(
            f"the time ran out before the learner had a first version; give it more --minutes, "
            f"or see {folder.logs / 'learner.log'}"
        )
    if (failure and poller.status.state != "starting") or saved.samples < poller.most_samples:
        raise SparringError(
            f"{failure or 'the learner stopped'} before it had saved everything. {folder.path} "
            f"holds version {saved.version}, after {saved.samples:,} samples; Redis has the rest, "
            "and the same command resumes"
        )


def _rate_last(
    folder: RunFolder, run: Run, engines: Engines, interrupts: Interrupts, display: Display
) -> None:
    archive = Archive(folder.evaluator, run.id)
    if not archive.has_begun(run.settings) or not stored_status(folder).metrics:
        return  # nothing has been learned
    model = find_model(str(folder.path))
    display.tell(f"rating version {model.version}; Ctrl-C skips that")
    with progress_bar("rating") as show:

        def on_progress(share: float) -> None:
            if interrupts.seen:
                raise StoppedError("skipped")
            show(share)

        try:
            rate(model, archive, engines, on_progress)
        except StoppedError:
            display.tell(f"that rating was skipped; `sparring match` can measure {folder.path}")
