"""`sparring train`."""

import json
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from sparring.errors import InputError, SparringError, StoppedError, counted
from sparring.evaluation.archive import Archive
from sparring.evaluation.rating import available_opponents, rate
from sparring.evaluation.wording import rating_lines
from sparring.launcher.display import Display
from sparring.launcher.services import (
    Addresses,
    Services,
    Wiring,
    check_idle,
    check_redis,
    claimed,
    find_addresses,
)
from sparring.launcher.status_poller import StatusPoller
from sparring.players.registry import Engines, find_engines
from sparring.runs.files import disk_watched
from sparring.runs.folder import Run, RunFolder, find_model
from sparring.runs.hardware import check_hardware
from sparring.runs.sources import read_overrides
from sparring.runtime.interrupts import Interrupts
from sparring.runtime.progress_bar import progress_bar
from sparring.runtime.rpc.channel import open_channel
from sparring.v1.learner_pb2 import LearnerServiceGetStatusResponse as Status
from sparring_cli.status import status_json, stored_status
from sparring_cli.suggestions import suggestions
from sparring_web.site import serving_page

POLL_SECONDS = 0.25
WIND_DOWN_SECONDS, WIND_DOWN_SHARE = 10, 0.1  # of --minutes, kept for saving and the last rating
FIRST_VERSION_SECONDS = 60  # past --minutes, so that even the shortest run has a checkpoint
PLAYABLE = ("xiangqi", "holdem")  # in the web page
ALL_DONE = "it has done all its iterations; raise training.iterations for more"


@dataclass(frozen=True)
class Orders:
    preset: str
    changes: Sequence[str]
    run: Path | None
    model: str | None
    wiring: Wiring
    minutes: float | None
    samples: int | None
    selfplay: bool  # False starts no replica this time, whatever the settings say


def train(orders: Orders, as_json: bool) -> None:
    if orders.minutes is not None and not 0 < orders.minutes < math.inf:
        raise InputError(f"--minutes must be above 0, not {orders.minutes:g}")
    seconds = 60 * orders.minutes if orders.minutes else math.inf
    deadline = time.monotonic() + seconds - min(WIND_DOWN_SECONDS, WIND_DOWN_SHARE * seconds)
    display = Display(seconds, to_stderr=as_json)
    overrides = read_overrides(orders.preset, orders.changes)
    folder = RunFolder(orders.run or Path("runs", Path(orders.preset).stem))
    check_idle(folder)
    run, engines = folder.plan(overrides, orders.model), find_engines(orders.wiring.engines)
    available_opponents(run.settings, engines)
    replicas = run.settings.services.replicas if orders.selfplay else 0
    warnings = check_hardware(run, replicas=replicas)
    addresses = find_addresses(orders.wiring, replicas)
    if orders.wiring.redis:
        warnings += check_redis(orders.wiring.redis, folder, run)

    interrupts, goal = Interrupts(), _goal(folder, orders, replicas)
    with (
        disk_watched(folder.path),
        claimed(folder, run),
        serving_page([folder.path], addresses.page, flag="--ui-port") as page,
        open_channel(addresses.of("learner")) as channel,
    ):
        _introduce(folder, run, orders, addresses, display)
        display.tell(f"watch it{', and play it,' * (run.settings.game in PLAYABLE)} at {page}")
        for warning in warnings:
            display.tell(f"warning: {warning}")
        services = Services(folder, run, addresses, orders.wiring, display.tell)
        monitor = StatusPoller(channel, addresses.of("learner"), display)
        with display.live():
            try:
                services.start(replicas)
                _watch(services, monitor, interrupts, deadline, goal)
                if monitor.status.state == "finished":
                    display.tell(ALL_DONE)
                display.tell("saving and stopping")
            finally:
                failure = services.stop(monitor.is_saving)
        _check_saved(folder, monitor, failure, interrupted=interrupts.seen)
        if not interrupts.seen and run.settings.evaluation.share:
            _rate_last(folder, run, engines, interrupts, display)
    status = stored_status(folder)
    if as_json:
        print(json.dumps({"run": str(folder.path)} | status_json(status)))
        return
    print(f"\n{folder.path} holds version {status.version}, after {status.samples:,} samples.")
    if learned := status.metrics.get("imports_learned"):
        positions = counted(folder.imports.total("samples"), "imported position")
        print(f"Those are of self-play. It has made {learned:.0%} of its passes over {positions}.")
    if accuracy := status.metrics.get("held_out_accuracy"):
        print(f"It picks the move played in {accuracy:.1%} of positions from held-out games.")
    if status.HasField("rating"):
        print(*rating_lines(status.rating), sep="\n")
    print("\nNext:", *suggestions(folder.path, run.settings, orders.preset, engines), sep="\n  ")


def _goal(folder: RunFolder, orders: Orders, replicas: int) -> Callable[[Status], bool]:
    # With a Redis of our own and no replica, nothing else will ever come.
    alone = not (replicas or orders.wiring.redis) and folder.imports.folders()

    def is_reached(status: Status) -> bool:
        enough = orders.samples and status.samples >= orders.samples
        return bool(enough or status.state == "finished" or (alone and status.state == "waiting"))

    return is_reached


def _introduce(
    folder: RunFolder, run: Run, orders: Orders, addresses: Addresses, display: Display
) -> None:
    verb = "resuming" if run.stored and not run.starts_over() else "starting"
    display.tell(f"{verb} {folder.path} ({run.settings.game}); Ctrl-C saves and stops")
    for change in run.changes():
        display.tell(change)
    if games := folder.imports.total("games"):
        display.tell(f"it has {counted(games, 'imported game')}, which it learns before self-play")
    if orders.selfplay and not run.settings.services.replicas:
        display.tell("services.replicas is 0, so no game is played here; --selfplay 1 changes that")
    if orders.model and not run.start:
        display.tell("--model is for new runs; this one resumes from its own checkpoint")
    display.tell(", ".join(f"{name} {addresses.of(name)}" for name in addresses.ports))


def _watch(
    services: Services,
    monitor: StatusPoller,
    interrupts: Interrupts,
    deadline: float,
    goal: Callable[[Status], bool],
) -> None:
    while not interrupts.seen:
        time.sleep(POLL_SECONDS)
        services.tend()
        monitor.poll()
        grace = 0 if monitor.status.version else FIRST_VERSION_SECONDS
        if time.monotonic() >= deadline + grace or goal(monitor.status):
            return


def _check_saved(
    folder: RunFolder, monitor: StatusPoller, failure: str, *, interrupted: bool
) -> None:
    saved = stored_status(folder)
    if not saved.version and not interrupted:
        raise SparringError(
            f"the time ran out before the learner had a first version; give it more --minutes, "
            f"or see {folder.logs / 'learner.log'}"
        )
    if (failure and monitor.status.state != "starting") or saved.samples < monitor.most_samples:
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
