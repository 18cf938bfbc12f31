"""A sweep with all its inputs read and checked, and what is left to do of it."""

import functools
import itertools
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from sparring.config.setting_tables import flattened
from sparring.errors import InputError
from sparring.llm.chat_template import ChatTemplate
from sparring.llm.checkpoint import Checkpoint
from sparring.llm.devices import Devices
from sparring.llm.digests import digest
from sparring.llm.process import launch_command
from sparring.llm.urls import check_url
from sparring.sweep.agent.prompts import read_prompts
from sparring.sweep.agent.tool_config import read_tool_config
from sparring.sweep.bundle import Task, read_bundle
from sparring.sweep.games.results import has_result
from sparring.sweep.models import Model, Models, checked_models
from sparring.sweep.output import Conditions, IndexEntry, OutputFolder
from sparring.sweep.records import SampleSpec
from sparring.sweep.sample_format import Fingerprint
from sparring.sweep.samples import Sample, State, inspect
from sparring.sweep.sandbox.policy import SandboxPolicy
from sparring.sweep.settings import SweepSettings
from sparring.sweep.sources import RANK_VARIABLES

if TYPE_CHECKING:
    from sparring.sweep.games.plan import GamePlan

TOOL_SETTINGS = {"parser", "calls_per_turn", "allow_bash", "bash_filter"}
OWN_SERVER = re.compile(r"https?://(localhost|127[.0-9]+|\[::1\])[:/]")


@dataclass
class Backlog:
    model: Model
    pending: list[SampleSpec] = field(default_factory=list)
    kept: int = 0
    unfingerprinted: int = 0
    lacks_games: bool = False
    superseded: dict[Path, Path] = field(default_factory=dict)  # where each such sample is to go


def checked_sandbox_policy(settings: SweepSettings, tasks: list[Task]) -> SandboxPolicy:
    if sys.platform != "linux":
        raise InputError("sweeps need Linux")
    if settings.judge.url:
        check_url(settings.judge.url, "MOCK_API_BASE")
    sandbox_policy = SandboxPolicy(settings.sandbox)
    sandbox_policy.check_hidden(task.folder for task in tasks)
    if settings.output:
        sandbox_policy.check_hidden([output := OutputFolder(settings.output).path])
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

    def conditions(self) -> Conditions:
        """What decides an episode, besides the checkpoint and the task."""
        settings = self.settings
        chosen = settings.model_dump(
            include={"sampling": True, "budgets": True, "agent": TOOL_SETTINGS}
        )
        return flattened(chosen) | {
            "the tool schemas": digest([self.tools.schemas, self.tools.defaults]),
            "the prompts": digest([self.prompts.system, self.prompts.user]),
            **({"the games": self.games.digest} if self.games else {}),
        }

    def agreement(self) -> dict[str, str]:
        """Digests of what the nodes of one sweep must have in common."""
        settings = self.settings
        return {
            "settings": digest([self.conditions(), settings.samples, settings.watch]),
            "tasks": digest([[task.id, task.digest] for task in self.tasks]),
            "checkpoints": digest([model.name for model in self.models.ready]),
            "INFER_NNODES": str(settings.vllm.nodes),
        }

    def entry(self, model: Model, output: OutputFolder) -> IndexEntry:
        """What the index holds once its turn has come."""
        shared = self.fingerprint(model, output)
        entry = IndexEntry(fingerprint=shared, conditions=self.conditions())
        entry["token_exact"] = isinstance(model, Checkpoint)
        if self.games:
            parts = [shared[part] for part in ("weights", "tokenizer", "sampling")]
            entry["games"] = digest([parts, self.games.digest])
        return entry

    def changes_since(self, entry: IndexEntry) -> str:
        """From the conditions that the output's index has for a checkpoint."""
        had = entry.get("conditions", {})
        changed = [
            (key, had[key], now)
            for key, now in self.conditions().items()
            if had.get(key, now) != now
        ]
        return ", ".join(f"{key} was {was} and is {now}" for key, was, now in changed)

    def backlog(self, model: Model, output: OutputFolder, *, supersedes: bool) -> Backlog:
        """With any samples beyond those asked for, which the report would otherwise mix in.

        If the model `supersedes` what had its name, the samples of other weights are run again.
        """
        name, backlog = model.name, Backlog(model)
        changes = self.changes_since(output.index()["models"].get(name, {}))
        count = max(self.settings.samples, output.samples_on_disk(name))
        shared = functools.cache(lambda: self.fingerprint(model, output))
        for (index, task), number in itertools.product(enumerate(self.tasks), range(count)):
            found = inspect(folder := output.sample(name, task.id, number))
            if supersedes and found.fingerprint and found.is_of_other_checkpoint(shared()):
                kept_in = output.superseded(name, found.fingerprint["weights"])
                backlog.superseded[folder] = kept_in / folder.name
                found = Sample(State.MISSING)
            if found.fingerprint:
                found = found.against(shared() | {"task": task.digest})
            if self._must_run(found, str(folder), changes):
                backlog.pending.append(SampleSpec(task, index, number, folder, {}))
            else:
                backlog.kept += 1
                backlog.unfingerprinted += not found.fingerprint
        if self.games:  # the weights are not read yet if there is nothing to compare them with
            key = output.games(name, "").is_dir() and self.entry(model, output)["games"]
            backlog.lacks_games = not key or not has_result(output.games(name, key))
        return backlog

    def fingerprint(self, model: Model, output: OutputFolder) -> Fingerprint:
        """All but the task's part."""
        settings = self.settings
        tools = [
            self.tools.schemas,
            self.tools.defaults,
            settings.agent.model_dump(include=TOOL_SETTINGS),
        ]
        if isinstance(model, Checkpoint):
            weights, tokenizer = model.weights_digest(output.digests), model.tokenizer_digest
            sampling: object = {k: float(v) for k, v in settings.sampling.model_dump().items()}
            prompts = self.prompts
        else:
            weights, tokenizer = digest(["chat", model.chat.id]), "the server's"
            sampling, prompts = sorted(model.chat.fields.items()), self.chat_prompts
        return {
            "weights": weights,
            "tokenizer": tokenizer,
            "tools": digest(tools),
            "prompts": digest([prompts.system, prompts.user]),
            "sampling": digest(sampling),
            "budgets": digest(settings.budgets.model_dump()),
        }

    def _must_run(self, found: Sample, folder: str, changes: str) -> bool:
        settings = self.settings
        if found.state in (State.MISSING, State.SETUP_FAILED):
            return True
        if found.state == State.DAMAGED or not settings.resume:
            if not settings.overwrite:
                what = (
                    f"is damaged ({found.why})" if settings.resume else "exists, resuming is off,"
                )
                raise InputError(f"{folder} {what} and OVERWRITE_OUTPUT is off")
            return True
        if found.state == State.OUTDATED and not settings.replace_other:
            raise InputError(
                f"{folder} was {found.why}{changes and f' ({changes})'}. Choose another name or "
                "--output, or give --overwrite to redo every such sample"
            )
        return found.state == State.OUTDATED


def checked_games(settings: SweepSettings) -> "GamePlan | None":
    if not settings.games.any:
        return None
    from sparring.sweep.games.plan import GamePlan  # which loads the games' rules

    return GamePlan(settings.games)


def _check_nodes(settings: SweepSettings) -> None:
    if (vllm := settings.vllm).rank < 0:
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
