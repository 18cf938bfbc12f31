"""How inference, selfplay and the evaluator find the run that they serve."""

import json
import logging
import threading
from dataclasses import dataclass

from sparring.errors import StoppedError, UnavailableError, WrongRunError
from sparring.runs.settings import Settings, validated
from sparring.runtime.bus.client import Client, RunKeys
from sparring.runtime.bus.presence import live_runs, read_spec
from sparring.runtime.logs import label_logs
from sparring.runtime.outages import Outages
from sparring.storage.upgrade import Kind, upgrade

UNATTACHED = "no run is joined yet; wait, or start the learner"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Attachment:
    keys: RunKeys
    settings: Settings
    pinned: bool  # the operator named the run

    def check_current(self) -> None:
        """Raises if this process should start afresh, because the learner has moved on."""
        live = live_runs(self.keys.client)
        if self.keys.run_id in live:
            if _settings(self.keys) not in (None, self.settings):
                raise WrongRunError("the run's settings have changed; start this service again")
        elif live and not self.pinned:
            raise WrongRunError(
                f"run {self.keys.run_id} has given way to {live[0]}; start this service again"
            )


def attach(client: Client, run_id: str | None, stop: threading.Event) -> Attachment:
    """Wait for the run named, or else for the only one that has a live learner."""
    outages = Outages(stop)
    while not stop.is_set():
        with outages.endured():
            return _attach_now(client, run_id)
    raise StoppedError("stopped before a run was found")


def _attach_now(client: Client, run_id: str | None) -> Attachment:
    live = [found for found in live_runs(client) if run_id in (None, found)]
    if len(live) > 1:
        raise UnavailableError(f"runs {', '.join(live)} share this Redis; give --run-id")
    named = f"run {run_id}" if run_id else "the run"
    unannounced = UnavailableError(f"no learner has announced {named} yet")
    if not live:
        raise unannounced
    keys = RunKeys(client, live[0])
    settings = _settings(keys)
    if settings is None:
        raise unannounced
    label_logs(run_id=keys.run_id)
    log.info("serving run %s (%s)", keys.run_id, settings.game)
    return Attachment(keys, settings, pinned=run_id is not None)


def _settings(keys: RunKeys) -> Settings | None:
    if not (spec := read_spec(keys)):
        return None
    source = f"run {keys.run_id}"
    record = {"format": spec.format, "settings": json.loads(spec.settings)}
    return validated(upgrade(Kind.RUN, record, source)["settings"], source)
