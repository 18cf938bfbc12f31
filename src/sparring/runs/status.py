"""A run's status: from its learner while that runs, and otherwise from its folder."""

import contextlib
import re
from pathlib import Path
from typing import Any

import grpc

from sparring.errors import AccessError, NotFoundError, SparringError, printable
from sparring.runs.folder import RunFolder
from sparring.runs.progress import Progress
from sparring.runs.ratings import read_ratings
from sparring.runs.settings import Settings
from sparring.runtime.reports import as_dict
from sparring.runtime.rpc.channel import open_channel
from sparring.runtime.rpc.statuses import error_of
from sparring.storage.files import is_locked
from sparring.v1.learner_pb2 import LearnerServiceGetStatusRequest
from sparring.v1.learner_pb2 import LearnerServiceGetStatusResponse as Status
from sparring.v1.learner_pb2_grpc import LearnerServiceStub

UNREACHABLE = "unreachable"
ALWAYS_PRESENT: dict[str, Any] = {
    **dict.fromkeys(("version", "samples", "replicas", "samples_per_second"), 0),
    "backlog": None,  # only a live learner knows it
    "replica_addresses": [],
    "inference_addresses": [],
    "bottleneck": "",
    "advice": "",
    "refused": {},
    "metrics": {},
    "rating": None,
}


def status_of(run_id: str, settings: Settings, version: int, progress: Progress) -> Status:
    return Status(
        run_id=run_id,
        game=settings.game,
        state="stopped",
        version=version,
        samples=progress.samples,
        replicas=0,
        samples_per_second=0,
        backlog=0,
        chunks=progress.chunks,
        refused=dict(progress.refused),
        lost_samples=progress.lost_samples,
        metrics=progress.metrics,
    )


def status_json(status: Status) -> dict[str, Any]:
    fields = as_dict(status)
    return fields | {key: empty for key, empty in ALWAYS_PRESENT.items() if key not in fields}


def ask_learner(channel: grpc.Channel, address: str, timeout: float = 5) -> Status:
    try:
        status: Status = LearnerServiceStub(channel).GetStatus(
            LearnerServiceGetStatusRequest(), timeout=timeout
        )
    except grpc.RpcError as failure:
        raise error_of(failure, address) from None
    return status


def stored_status(folder: RunFolder) -> Status:
    run_id, settings = folder.stored()
    version, progress = 0, Progress()
    if paths := folder.checkpoints.paths():
        manifest = folder.checkpoints.manifest(paths[-1])
        version, progress = manifest.version, manifest.progress
    status = status_of(run_id, settings, version, progress)
    if ratings := read_ratings(folder.evaluator, 1):
        status.rating.CopyFrom(ratings[-1])
    return status


def find_status(target: str) -> Status:
    if not Path(target).exists():
        if not re.fullmatch(r"[^/\s]+:[0-9]{1,5}", target):
            raise NotFoundError(f"{target} is neither a run folder nor HOST:PORT")
        try:
            return _live_status(target)
        except AccessError:
            raise
        except SparringError as error:
            raise SparringError(f"no learner answers at {target} ({error})") from None
    folder = RunFolder(Path(target))
    launched = is_locked(folder.logs)
    ending = launched and folder.stopping.exists()
    try:
        live, silence = _holder_status(folder), ""
    except AccessError:
        raise
    except SparringError as error:
        live, silence = None, str(error)
    held, stored = folder.is_held(), stored_status(folder)  # last, as the learner may have gone
    status = stored
    if live and live.run_id == stored.run_id and live.state != "starting":
        status = live
        if not live.HasField("rating") and stored.HasField("rating"):  # no evaluator is alive
            live.rating.CopyFrom(stored.rating)
    elif held and silence and not ending:
        stored.state = UNREACHABLE
        stored.advice = f"a learner holds {printable(target)}, but does not answer: {silence}"
    elif (held or launched) and not ending:
        stored.state = "starting"
    if held and ending:
        status.state = "stopping"
    return status


def _holder_status(folder: RunFolder) -> Status | None:
    with contextlib.suppress(FileNotFoundError):  # a learner that is starting has no address yet
        if folder.is_held():
            return _live_status(folder.learner_address.read_text())
    return None


def _live_status(address: str) -> Status:
    with open_channel(address) as channel:
        return ask_learner(channel, address)
