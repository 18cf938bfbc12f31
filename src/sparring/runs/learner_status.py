"""The learner's status, as far as a checkpoint can tell it."""

from sparring.runs.progress import Progress
from sparring.runs.settings import Settings
from sparring.v1.learner_pb2 import LearnerServiceGetStatusResponse


def status_of(
    run_id: str, settings: Settings, version: int, progress: Progress
) -> LearnerServiceGetStatusResponse:
    return LearnerServiceGetStatusResponse(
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
