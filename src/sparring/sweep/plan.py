"""A sweep with all its inputs read and checked."""

import re
import sys
from typing import TYPE_CHECKING

from sparring.errors import InputError
from sparring.llm.checkpoints.chat_template import ChatTemplate
from sparring.llm.checkpoints.checkpoint import Checkpoint
from sparring.llm.urls import check_url
from sparring.llm.vllm.devices import Devices
from sparring.llm.vllm.process import launch_command
from sparring.sweep.agent.prompts import read_prompts
from sparring.sweep.agent.tool_config import read_tool_config
from sparring.sweep.models import Models, checked_models
from sparring.sweep.output import OutputFolder
from sparring.sweep.sandbox.policy import SandboxPolicy
from sparring.sweep.settings import SweepSettings
from sparring.sweep.sources import RANK_VARIABLES
from sparring.sweep.tasks.bundle import BundleTask, read_bundle

if TYPE_CHECKING:
    from sparring.sweep.games.plan import GamePlan

OWN_SERVER = re.compile(r"https?://(localhost|127[.0-9]+|\[::1\])[:/]")


def checked_sandbox_policy(settings: SweepSettings, tasks: list[BundleTask]) -> SandboxPolicy:
    if sys.platform != "linux":
        raise InputError("sweeps need Linux")
    if settings.judge.url:
        check_url(settings.judge.url, "MOCK_API_BASE")
    sandbox_policy = SandboxPolicy(settings.sandbox)
    sandbox_policy.check_hidden(task.folder for task in tasks)
    if settings.output:
        output = OutputFolder(settings.output).path
        sandbox_policy.check_hidden([output])
        if inside := [task for task in tasks if output.is_relative_to(task.folder)]:
            raise InputError(f"{output} is inside the task {inside[0].id}; choose another --output")
    return sandbox_policy


class Plan:
    def __init__(self, settings: SweepSettings, models: Models) -> None:
        self.settings = settings
        self.models = models
        for url in settings.vllm.endpoints:
            check_url(url, "an endpoint", "/v1")
        self.tasks = read_bundle(settings.tasks) if settings.tasks or not settings.games.any else []
        self.games = checked_games(settings)
        self.tools = read_tool_config(settings.agent.tool_config)
        self.prompts = read_prompts(settings.agent)
        self.sandbox_policy = checked_sandbox_policy(settings, self.tasks)
        self.chat_prompts = read_prompts(settings.agent, native_calls=True)
        if (models.checkpoints or models.watched) and not settings.vllm.endpoints:
            devices = Devices(settings.vllm)
            for checkpoint in models.checkpoints:
                devices.tensor_parallel(checkpoint)
        for task in self.tasks:
            task.prompt()  # so that one which is not text is refused now
        self._chats: dict[str, ChatTemplate] = {}

    def chat(self, checkpoint: Checkpoint) -> ChatTemplate:
        if checkpoint.tokenizer_digest not in self._chats:
            self._chats[checkpoint.tokenizer_digest] = ChatTemplate(checkpoint.path)
        return self._chats[checkpoint.tokenizer_digest]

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


def plan_sweep(settings: SweepSettings) -> Plan:
    if settings.vllm.nodes > 1:
        _check_nodes(settings)
    OutputFolder(settings.output)  # refuses a bad --output before anything is read
    return Plan(settings, checked_models(settings))


def plan_preflight(settings: SweepSettings) -> Plan:
    """A bundle can be checked with no checkpoint and no output folder."""
    settings = settings.model_copy(update={"watch": False})
    return Plan(settings, checked_models(settings, required=False))
