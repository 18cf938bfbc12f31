"""Which folder a run's keys on a Redis belong to.

A copy of a run folder has the same run id, so the id cannot tell. Instead, the learner notes each
version in its folder and then on Redis. A folder that lacks Redis's last note is another folder.
"""

import contextlib
import json
import os
import socket
from pathlib import Path

from sparring.errors import InputError
from sparring.runs.folder import Run, RunFolder
from sparring.runtime.bus.client import RunKeys
from sparring.runtime.bus.presence import Lease
from sparring.runtime.bus.weights import WeightStream
from sparring.storage.upgrade import FORMAT
from sparring.v1.streams_pb2 import RunSpec

KEY = "publisher"


def free_lease(keys: RunKeys, folder: RunFolder, run: Run) -> Lease:
    """The folder's lease, not yet taken. Raises if the keys are another folder's."""
    spec = RunSpec(format=FORMAT, run_id=run.id, settings=run.settings.model_dump_json())
    # The same after a crash, so that a restart need not wait for its own lease to lapse.
    lease = Lease(keys, spec, os.fsencode(f"{socket.gethostname()}:{folder.path.resolve()}"))
    check_owner(keys, folder)
    lease.wait_until_free()
    check_owner(keys, folder)  # a learner that was stopping has published once more
    return lease


def note_publisher(keys: RunKeys, folder: RunFolder, epoch: str, version: int) -> None:
    """Call it after `folder.note_announced`, and before the version is published."""
    note = {"epoch": epoch, "version": version, "folder": str(folder.path.resolve())}
    keys.client.call("SET", keys.key(KEY), json.dumps(note))


def check_owner(keys: RunKeys, folder: RunFolder) -> None:
    """Refuses a Redis on which another copy of the folder trains, or has trained."""
    # Redis is read before the folder, since a live learner writes to the folder first.
    if text := keys.client.call("GET", keys.key(KEY)):
        note = json.loads(text)
        other, newest = Path(note["folder"]), note["version"]
        known = folder.announced().streams.get(note["epoch"], 0)
    else:
        other, newest = folder.path, max(WeightStream(keys).versions(), default=0)
        known = folder.announced().version
    if _holds_copy(other, folder, keys.run_id):
        cause = f"by another learner, in {other}"
    elif newest > known:
        cause = f"by another learner, up to a version {newest} that {folder.path} did not make"
    else:
        return
    if keys.client.data_folder() != os.fsencode(folder.redis.resolve()):  # which is copied with it
        raise InputError(
            f"run {keys.run_id} is or was trained on this Redis {cause}. One folder is a copy of "
            f"the other, so give {folder.path} a Redis of its own; or, once the other run is over, "
            f"delete the keys {keys.key('*')}"
        )


def _holds_copy(path: Path, folder: RunFolder, run_id: str) -> bool:
    """False if the folder was moved from there, or if the path is on another machine."""
    with contextlib.suppress(InputError, OSError):
        return RunFolder(path).stored()[0] == run_id and not path.samefile(folder.path)
    return False
