"""A sweep with all its inputs read and checked, and what is left to do of it."""

import sys
from dataclasses import dataclass, field

from sparring.errors import InputError
from sparring_evaluator.sweep.agent.chat import Chat
from sparring_evaluator.sweep.agent.prompts import read_prompts
from sparring_evaluator.sweep.agent.tool_config import read_tool_config
from sparring_evaluator.sweep.bundle import Task, read_bundle
from sparring_evaluator.sweep.checkpoints import Checkpoint, check_whole, listed_checkpoints
from sparring_evaluator.sweep.documents import digest
from sparring_evaluator.sweep.output import OutputFolder
from sparring_evaluator.sweep.records import Slot
from sparring_evaluator.sweep.samples import Fingerprint, Sample, State, inspect
from sparring_evaluator.sweep.sandbox.walls import Walls
from sparring_evaluator.sweep.servers.devices import Devices
from sparring_evaluator.sweep.servers.http import check_url
from sparring_evaluator.sweep.servers.process import launch_command
from sparring_evaluator.sweep.settings import SweepSettings


@dataclass
class Backlog:
    """One checkpoint's samples. Those due get their weights' digest when its turn comes."""

    checkpoint: Checkpoint
    due: list[tuple[int, int]] = field(default_factory=list)  # the task's index, and the number
    kept: int = 0
    unfingerprinted: int = 0


def checked_checkpoints(settings: SweepSettings, *, required: bool = True) -> list[Checkpoint]:
    if settings.vllm.nodes > 1:
        raise InputError(
            f"INFER_NNODES is {settings.vllm.nodes}, and a sweep starts vLLM on this node alone. "
            "Start `vllm serve` on each node, and give one --endpoint http://NODE:PORT/v1 for each"
        )
    if not (checkpoints := listed_checkpoints(settings)) and required:
        raise InputError(
            "name the checkpoints with --model NAME=PATH, --model-list or MODEL_PATH_LIST"
        )
    for checkpoint in checkpoints:
        check_whole(checkpoint)
    return checkpoints


def checked_walls(settings: SweepSettings, tasks: list[Task]) -> Walls:
    if sys.platform != "linux":
        raise InputError("sweeps need Linux")
    if settings.judge.url:
        check_url(settings.judge.url, "MOCK_API_BASE")
    walls = Walls(settings.sandbox)
    walls.check_hidden(task.folder for task in tasks)
    if settings.output:
        walls.check_hidden([output := OutputFolder(settings.output).path])
        if inside := [task for task in tasks if output.is_relative_to(task.folder)]:
            raise InputError(f"{output} is inside the task {inside[0].id}; choose another --output")
    return walls


class Plan:
    def __init__(self, settings: SweepSettings, checkpoints: list[Checkpoint]) -> None:
        self.settings = settings
        self.checkpoints = checkpoints
        for url in settings.vllm.endpoints:
            check_url(url, "an endpoint", "/v1")
        self.tasks = read_bundle(settings.tasks)
        self.tools = read_tool_config(settings.agent.tool_config)
        self.prompts = read_prompts(settings.agent)
        self.walls = checked_walls(settings, self.tasks)
        if checkpoints and not settings.vllm.endpoints:
            Devices(settings.vllm)
        self._task_digests = [task.digest for task in self.tasks]
        self._chats: dict[str, Chat] = {}

    def chat(self, checkpoint: Checkpoint) -> Chat:
        if checkpoint.tokenizer_digest not in self._chats:
            self._chats[checkpoint.tokenizer_digest] = Chat(checkpoint.path)
        return self._chats[checkpoint.tokenizer_digest]

    def check_launch(self) -> None:
        if not self.settings.vllm.endpoints:
            launch_command(self.settings.vllm)

    def backlog(self, checkpoint: Checkpoint, output: OutputFolder) -> Backlog:
        backlog, shared = Backlog(checkpoint), None
        for index, task in enumerate(self.tasks):
            for number in range(self.settings.samples):
                found = inspect(folder := output.sample(checkpoint.name, task.id, number))
                wanted = None
                if found.fingerprint and found.state == State.COMPLETE:
                    shared = shared or self._fingerprint(checkpoint, output)
                    wanted = shared | {"task": self._task_digests[index]}
                if self._is_due(found, wanted, str(folder)):
                    backlog.due.append((index, number))
                else:
                    backlog.kept += 1
                    backlog.unfingerprinted += not found.fingerprint
        return backlog

    def slots(self, backlog: Backlog, output: OutputFolder) -> list[Slot]:
        name, shared = backlog.checkpoint.name, self._fingerprint(backlog.checkpoint, output)
        return [
            Slot(
                task := self.tasks[index],
                index,
                number,
                output.sample(name, task.id, number),
                shared | {"task": self._task_digests[index]},
            )
            for index, number in backlog.due
        ]

    def _is_due(self, found: Sample, wanted: Fingerprint | None, folder: str) -> bool:
        settings = self.settings
        if found.state in (State.MISSING, State.SETUP_FAILED):
            return True
        if found.state == State.DAMAGED or not settings.resume:
            if not settings.overwrite:
                what = f"is damaged ({found.why})" if found.why else "exists, resuming is off,"
                raise InputError(f"{folder} {what} and OVERWRITE_OUTPUT is off")
            return True
        had = found.fingerprint or {}
        changed = [part for part, value in (wanted or {}).items() if had.get(part) != value]
        if changed and not settings.replace_other:
            raise InputError(
                f"{folder} was made with other {', '.join(changed)}. Choose another name or "
                "--output, or give --overwrite to redo every such sample"
            )
        return bool(changed)

    def _fingerprint(self, checkpoint: Checkpoint, output: OutputFolder) -> Fingerprint:
        settings = self.settings
        rules = {"parser", "calls_per_turn", "allow_bash", "bash_filter"}
        tools = [self.tools.schemas, self.tools.defaults, settings.agent.model_dump(include=rules)]
        return {
            "weights": checkpoint.weights_digest(output.digests),
            "tokenizer": checkpoint.tokenizer_digest,
            "tools": digest(tools),
            "prompts": digest([self.prompts.system, self.prompts.user]),
            "sampling": digest({k: float(v) for k, v in settings.sampling.model_dump().items()}),
            "budgets": digest(settings.budgets.model_dump()),
        }
