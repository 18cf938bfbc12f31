"""Finds the run that an evaluator's folder is to serve."""

import threading
from pathlib import Path

from sparring.runs.folder import RunFolder
from sparring.runs.ownership import check_owner
from sparring.runtime.bus.client import Client
from sparring.runtime.outages import Outages
from sparring.training.attachment import Attachment, attach


def join_run(client: Client, run_id: str | None, folder: Path, stop: threading.Event) -> Attachment:
    """What is kept inside a run's folder must be of that run, whichever has a learner now."""
    run = RunFolder(folder.parent)
    if folder != run.evaluator or not run.holds_run():
        return attach(client, run_id, stop)
    attachment = attach(client, run_id or run.stored()[0], stop)
    outages = Outages(stop)
    while not stop.is_set():
        with outages.endured():
            # A copy of a run must not keep the original's models and ratings.
            check_owner(attachment.keys, run)
            break
    return attachment
