"""A sweep with all its inputs read and checked."""

import re
from typing import TYPE_CHECKING

from sparring.errors import InputError
from sparring.llm.checkpoints.chat_template import ChatTemplate
from sparring.llm.checkpoints.checkpoint import Checkpoint
from sparring.llm.urls import check_url
from sparring.llm.vllm.devices import Devices
from sparring.llm.vllm.process import launch_command
from sparring.sweep.models import Models, checked_models
from sparring.sweep.output import OutputFolder
from sparring.sweep.report.tensorboard import beside_job
from sparring.sweep.settings import SweepSettings
from sparring.sweep.sources import RANK_VARIABLES
from sparring.sweep.tasks.reading import read_source
from sparring.sweep.tasks.source import Task

if TYPE_CHECKING:
    from sparring.sweep.games.plan import GamePlan

LEAST_PICK_TASKS, MOST_PICK_SAMPLES = 2, 32
OWN_SERVER = re.compile(r"https?://(localhost|127[.0-9]+|\[::1\])[:/]")


class Plan:
    def __init__(self, settings: SweepSettings, models: Models) -> None:
        self.settings = settings
        self.models = models
        for url in settings.vllm.endpoints:
            check_url(url, "an endpoint", "/v1")
        self.source = read_source(settings)
        self.tasks: list[Task] = self.source.tasks
        self.games = checked_games(settings)
        if (models.checkpoints or models.watched) and not settings.vllm.endpoints:
            devices = Devices(settings.vllm)
            for checkpoint in models.checkpoints:
                devices.tensor_parallel(checkpoint)
        self.source.check()
        self._chats: dict[tuple[str, str], ChatTemplate] = {}

    def chat(self, checkpoint: Checkpoint) -> ChatTemplate:
        key = checkpoint.tokenizer_digest, str(checkpoint.config.get("model_type"))
        if key not in self._chats:
            self._chats[key] = self.source.template(checkpoint)
        return self._chats[key]

    def check_launch(self) -> None:
        if not self.settings.vllm.endpoints:
            launch_command(self.settings.vllm)


def checked_games(settings: SweepSettings) -> "GamePlan | None":
    if not settings.games.any:
        return None
    from sparring.sweep.games.plan import GamePlan  # which loads the games' rules

    return GamePlan(settings.games)


def _check_nodes(settings: SweepSettings) -> None:
    vllm = settings.vllm
    if vllm.rank < 0:
        raise InputError(
            f"INFER_NNODES is {vllm.nodes}, and this node has no rank; "
            f"set one of {', '.join(RANK_VARIABLES)}, or vllm.rank"
        )
    if not settings.resume:
        raise InputError(
            "on several nodes, resuming cannot be off, as one node could not tell another's new "
            "samples from old ones; choose another --output"
        )
    if vllm.swap == "always" and not all(map(OWN_SERVER.match, vllm.endpoints)):
        raise InputError(
            "nodes would swap weights under each other; with --swap, give each node a server of "
            "its own, as --endpoint http://127.0.0.1:8000/v1"
        )


def _check_pick(settings: SweepSettings) -> None:
    if settings.watch:
        raise InputError("--pick needs all the checkpoints at once; run it when --watch has ended")
    if settings.samples > MOST_PICK_SAMPLES:
        raise InputError(f"--pick multiplies --samples, which can be at most {MOST_PICK_SAMPLES}")
    if not settings.score:
        raise InputError("--pick goes by scores, so it cannot be given with --no-score")


def plan_sweep(settings: SweepSettings) -> Plan:
    if settings.vllm.nodes > 1:
        _check_nodes(settings)
    output = OutputFolder(settings.output)  # refuses a bad --output before anything is read
    if settings.pick:
        _check_pick(settings)
    if settings.tensorboard:
        beside_job(settings.tensorboard, output.path)
    plan = Plan(settings, checked_models(settings))
    if settings.pick and (len(plan.models.checkpoints) < 2 or len(plan.tasks) < LEAST_PICK_TASKS):
        raise InputError(
            f"--pick needs two checkpoints or more, and {LEAST_PICK_TASKS} tasks or more"
        )
    return plan


def plan_preflight(settings: SweepSettings) -> Plan:
    """Tasks can be checked with no checkpoint and no output folder."""
    settings = settings.model_copy(update={"watch": False, "score": True})
    return Plan(settings, checked_models(settings, required=False))
