"""`sparring train`."""

import json
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from sparring.errors import InputError, SparringError, StoppedError, counted
from sparring.rpc.channel import open_channel
from sparring.runs.files import disk_watched
from sparring.runs.folder import Run, RunFolder, find_model
from sparring.runs.sources import read_wishes
from sparring.v1.learner_pb2 import LearnerServiceGetStatusResponse as Status
from sparring_cli.display import Display
from sparring_cli.interrupts import Interrupts
from sparring_cli.launcher import Addresses, Wiring, check_idle, claimed, find_addresses, launched
from sparring_cli.status import ask_learner, status_json, stored_status
from sparring_cli.suggestions import suggestions
from sparring_cli.supervisor import Supervisor
from sparring_cli.ui.site import serving_page
from sparring_cli.wording import rating_lines
from sparring_evaluator.archive import Archive
from sparring_evaluator.arena.roster import Engines, find_engines
from sparring_evaluator.ladder import available_opponents, rate

POLL_SECONDS = 0.25
WIND_DOWN_SECONDS, WIND_DOWN_SHARE = 10, 0.1  # of --minutes, kept for saving and the last rating
LAST_RATING_SECONDS = 30


@dataclass(frozen=True)
class Orders:
    preset: str
    changes: Sequence[str]
    run: Path | None
    model: str | None
    wiring: Wiring
    minutes: float | None
    samples: int | None


def train(orders: Orders, as_json: bool) -> None:
    if orders.minutes is not None and not 0 < orders.minutes < math.inf:
        raise InputError(f"--minutes must be above 0, not {orders.minutes:g}")
    seconds = 60 * orders.minutes if orders.minutes else math.inf
    deadline = time.monotonic() + seconds - min(WIND_DOWN_SECONDS, WIND_DOWN_SHARE * seconds)
    display = Display(seconds, to_stderr=as_json)
    wishes = read_wishes(orders.preset, orders.changes)
    folder = RunFolder(orders.run or Path("runs", Path(orders.preset).stem))
    check_idle(folder)
    run, engines = folder.plan(wishes, orders.model), find_engines(orders.wiring.engines)
    available_opponents(run.settings, engines)
    addresses = find_addresses(orders.wiring, run.settings.services.replicas, display.tell)

    interrupts, goal = Interrupts(), _goal(folder, run, orders)
    with (
        disk_watched(folder.path),
        claimed(folder, run),
        serving_page([folder.path], addresses.page, flag="--ui-port") as page,
    ):
        _introduce(folder, run, orders, addresses, display)
        display.tell(f"watch it, and play it, at {page}")
        with launched(folder, run, addresses, orders.wiring, display.tell) as supervisor:
            with display.live():
                _watch(supervisor, addresses, display, interrupts, deadline, goal)
            display.tell("saving and stopping")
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


def _goal(folder: RunFolder, run: Run, orders: Orders) -> Callable[[Status], bool]:
    # With a Redis of our own and no replica, nothing else will ever come.
    alone = not (run.settings.services.replicas or orders.wiring.redis) and folder.imports.folders()

    def is_reached(status: Status) -> bool:
        enough = orders.samples and status.samples >= orders.samples
        return bool(enough or (alone and status.state == "waiting"))

    return is_reached


def _introduce(
    folder: RunFolder, run: Run, orders: Orders, addresses: Addresses, display: Display
) -> None:
    verb = "resuming" if run.stored else "starting"
    display.tell(f"{verb} {folder.path} ({run.settings.game}); Ctrl-C saves and stops")
    for change in run.changes():
        display.tell(change)
    if games := folder.imports.total("games"):
        display.tell(f"it has {counted(games, 'imported game')}, which it learns before self-play")
    if orders.model and not run.start:
        display.tell("--model is for new runs; this one resumes from its own checkpoint")
    display.tell(", ".join(f"{name} {addresses.of(name)}" for name in addresses.ports))


def _watch(
    supervisor: Supervisor,
    addresses: Addresses,
    display: Display,
    interrupts: Interrupts,
    deadline: float,
    goal: Callable[[Status], bool],
) -> None:
    begun = False  # however short the time, a run gets its first checkpoint
    with open_channel(addresses.of("learner")) as channel:
        while not interrupts.seen and not (begun and time.monotonic() >= deadline):
            time.sleep(POLL_SECONDS)
            supervisor.tend()
            try:
                status = ask_learner(channel, addresses.of("learner"), timeout=1)
            except SparringError:
                continue
            begun |= status.version > 0
            display.show(status)
            if status.state == "finished":
                display.tell("it has done all its iterations; raise training.iterations for more")
                return
            if goal(status):
                return


def _rate_last(
    folder: RunFolder, run: Run, engines: Engines, interrupts: Interrupts, display: Display
) -> None:
    deadline = time.monotonic() + LAST_RATING_SECONDS

    def heed(_: float) -> None:
        if interrupts.seen or time.monotonic() > deadline:
            raise StoppedError("cut short")

    archive = Archive(folder.evaluator, run.id)
    if not archive.has_begun() or not stored_status(folder).metrics:
        return  # nothing has been learned
    model = find_model(str(folder.path))
    display.tell(f"rating version {model.version}")
    try:
        rate(model, archive, engines, heed)
    except StoppedError:
        display.tell(f"that rating was cut short; `sparring match` can measure {folder.path}")
