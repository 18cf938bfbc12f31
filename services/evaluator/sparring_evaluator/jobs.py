"""Jobs: kept on disk, and run one at a time in the order given."""

import copy
import logging
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from google.protobuf.json_format import ParseDict
from prometheus_client import Gauge

from sparring.errors import LimitError, NotFoundError, SparringError, StoppedError, quoted
from sparring.runtime.reports import as_dict
from sparring.storage.files import read_json, write_json
from sparring.storage.upgrade import FORMAT, Kind
from sparring.v1.evaluator_pb2 import (
    JOB_STATE_CANCELLED,
    JOB_STATE_DONE,
    JOB_STATE_FAILED,
    JOB_STATE_QUEUED,
    JOB_STATE_RUNNING,
    Job,
    JobState,
)

OPEN = (JOB_STATE_QUEUED, JOB_STATE_RUNNING)
MAX_OPEN_JOBS = 100
POLL_SECONDS = 0.2

Work = Callable[[Job, Callable[[float], None]], Job]
"""Does a job, reporting progress as it goes, and returns a `Job` that holds only the result."""

JOBS = Gauge("sparring_jobs", "The evaluator's, by state.", ["state"])

log = logging.getLogger(__name__)


class JobBook:
    def __init__(self, folder: Path, stop: threading.Event) -> None:
        folder.mkdir(exist_ok=True)
        self._folder = folder
        self._stop = stop
        self._lock = threading.Lock()
        paths = sorted(folder.glob("[0-9]*.json"), key=lambda path: int(path.stem))
        records = {path.stem: read_json(path, kind=Kind.JOB) for path in paths}
        self._jobs = {name: ParseDict(job, Job(format=FORMAT)) for name, job in records.items()}
        for job in self._jobs.values():
            if job.state == JOB_STATE_RUNNING:
                job.state, job.progress = JOB_STATE_QUEUED, 0
        self._count()

    def add(self, job: Job) -> Job:
        with self._lock:
            if sum(other.state in OPEN for other in self._jobs.values()) >= MAX_OPEN_JOBS:
                raise LimitError(f"{MAX_OPEN_JOBS} jobs are waiting; cancel some or try later")
            job.format, job.id = FORMAT, str(max(map(int, self._jobs), default=0) + 1)
            job.state, job.progress = JOB_STATE_QUEUED, 0
            self._store(job)
            return copy.copy(job)

    def get(self, job_id: str) -> Job:
        with self._lock:
            if job_id not in self._jobs:
                raise NotFoundError(f"there is no job {quoted(job_id)}; see ListJobs")
            return copy.copy(self._jobs[job_id])

    def all(self) -> list[Job]:
        with self._lock:
            return [copy.copy(job) for job in self._jobs.values()]

    def cancel(self, job_id: str) -> Job:
        self.get(job_id)
        self._update(job_id, Job(state=JOB_STATE_CANCELLED))
        return self.get(job_id)

    def watch(self, job_id: str, wanted: Callable[[], bool]) -> Iterator[Job]:
        sent = None
        while wanted() and not self._stop.is_set():
            if (job := self.get(job_id)) != sent:
                yield (sent := job)
            if job.state not in OPEN:
                return
            self._stop.wait(POLL_SECONDS)

    def work_through(self, work: Work, *kinds: str) -> None:
        """Those whose request is of these kinds."""
        while not self._stop.wait(POLL_SECONDS):
            with self._lock:
                waiting = (job for job in self._jobs.values() if job.state in OPEN)
                due = next((job for job in waiting if job.WhichOneof("request") in kinds), None)
            if due:
                self._do(due.id, work)

    def _do(self, job_id: str, work: Work) -> None:
        def on_progress(progress: float) -> None:
            with self._lock:
                job = self._jobs[job_id]
                if job.state not in OPEN or self._stop.is_set():
                    raise StoppedError("the job was stopped")
                job.progress = round(progress, 2)

        self._update(job_id, Job(state=JOB_STATE_RUNNING))
        try:
            outcome = work(self.get(job_id), on_progress)
            outcome.state, outcome.progress = JOB_STATE_DONE, 1
        except StoppedError:
            return
        except Exception as error:  # were it to end the service, it would end every restart too
            log.error(
                "job %s failed: %s", job_id, error, exc_info=not isinstance(error, SparringError)
            )
            outcome = Job(state=JOB_STATE_FAILED, error=str(error))
        self._update(job_id, outcome)

    def _update(self, job_id: str, change: Job) -> None:
        with self._lock:
            if (job := copy.copy(self._jobs[job_id])).state in OPEN:
                job.MergeFrom(change)
                self._store(job)

    def _store(self, job: Job) -> None:
        write_json(self._folder / f"{job.id}.json", as_dict(job))
        self._jobs[job.id] = job
        self._count()

    def _count(self) -> None:
        states = Counter(job.state for job in self._jobs.values())
        for name, state in JobState.items()[1:]:
            JOBS.labels(name.removeprefix("JOB_STATE_").lower()).set(states[state])
