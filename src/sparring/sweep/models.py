"""A sweep's models, found, downloaded and checked."""

from dataclasses import dataclass, field
from typing import TypedDict

from sparring.errors import InputError
from sparring.llm.checkpoints.checkpoint import Checkpoint
from sparring.llm.checkpoints.hub import HubModel
from sparring.llm.checkpoints.validation import validate_checkpoint
from sparring.sweep.checkpoint_list import listed_checkpoints
from sparring.sweep.reference import Reference
from sparring.sweep.settings import SweepSettings
from sparring.sweep.training_job import TrainingJob

Model = Checkpoint | Reference


class ListedModel(TypedDict):
    name: str
    path: str  # of a reference row, its server's URL


class ModelListing(TypedDict):
    """What `eval run --validate-only` prints."""

    models: list[ListedModel]
    skipped: dict[str, str]


@dataclass
class Models:
    ready: list[Model] = field(default_factory=list)
    watched: list[TrainingJob] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)  # why, of a training job's steps

    @property
    def checkpoints(self) -> list[Checkpoint]:
        return [model for model in self.ready if isinstance(model, Checkpoint)]

    def listing(self) -> ModelListing:
        places = (str(m.path) if isinstance(m, Checkpoint) else m.chat.url for m in self.ready)
        rows = zip((model.name for model in self.ready), places, strict=True)
        return {"models": [{"name": n, "path": path} for n, path in rows], "skipped": self.skipped}


def checked_models(settings: SweepSettings, *, required: bool = True) -> Models:
    models, vllm = Models(), settings.vllm
    listed = listed_checkpoints(settings)
    if not listed and required:
        raise InputError(
            "name the checkpoints with --model NAME=PATH, --model-list or MODEL_PATH_LIST"
        )
    # A mistyped path should not wait for a download.
    for folder in (model for model in listed if isinstance(model, Checkpoint)):
        validate_checkpoint(folder, vllm)
    for model in listed:
        if isinstance(model, HubModel):
            fetched = model.download(weights=vllm.loads_weights)
            validate_checkpoint(fetched, vllm)
            models.ready.append(fetched)
        elif not isinstance(model, TrainingJob):
            models.ready.append(model)
        elif settings.watch and not settings.validate_only:
            models.watched.append(model)
        else:
            _add_steps(models, model, settings)
    if settings.watch and not any(isinstance(model, TrainingJob) for model in listed):
        raise InputError("--watch needs a --model that is the folder which a verl job saves into")
    return models


def _add_steps(models: Models, job: TrainingJob, settings: SweepSettings) -> None:
    found, skipped = job.checkpoints(settings.vllm)
    if skipped and not found:
        raise InputError("\n".join([f"no step in {job.path} can be served:", *skipped.values()]))
    models.ready += found
    models.skipped |= skipped
