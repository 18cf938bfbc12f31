"""What the loop, the servers, the nodes and the report need from a source of tasks."""

from collections.abc import Hashable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeVar

from sparring.llm.checkpoints.chat_template import ChatTemplate, Message
from sparring.llm.checkpoints.checkpoint import Checkpoint
from sparring.llm.http import HttpClient
from sparring.sweep.agent.episode import Observe
from sparring.sweep.agent.parsers import ParameterTypes
from sparring.sweep.nodes import SweepNodes
from sparring.sweep.output import OutputFolder
from sparring.sweep.sample_format import Origin, Score
from sparring.sweep.sandbox.policy import SandboxPolicy


class Task(Hashable, Protocol):
    @property
    def id(self) -> str: ...

    @property
    def category(self) -> str: ...

    @property
    def digest(self) -> str:
        """Of what an episode depends on, and not of what only its score does."""


Kind = TypeVar("Kind", bound=Task)
Given = TypeVar("Given", bound=Task, contravariant=True)


@dataclass(frozen=True)
class Opening:
    """How an episode begins."""

    messages: list[Message]
    tokenized: list[Message]  # the same, as the chat template is given them
    schemas: Sequence[Mapping[str, Any]]
    types: ParameterTypes | None  # None if no reply is read for tool calls


@dataclass(frozen=True)
class EpisodeTools:
    observe: Observe
    notes: dict[str, Any] | None = None  # what they leave for a reward; None for a verifier


class TaskRunner(Protocol[Given]):
    """Runs the code that comes with tasks, in the sandbox, for as long as a sweep lasts."""

    problems: dict[str, str]  # why a task cannot be run, by its id; `prepare` fills it

    async def prepare(self, tasks: Sequence[Given], nodes: SweepNodes | None = None) -> None:
        """Before any episode or score. Raises if none could succeed."""

    def origin(self, task: Given, sample: Path) -> Origin: ...

    def tools(self, task: Given, sample: Path) -> AbstractAsyncContextManager[EpisodeTools]:
        """For one episode. `sample` is its folder, in a staging folder of its own."""

    def score_digest(self, task: Given) -> str:
        """Of all that decides a score, besides the episode."""

    def may_wait(self, task: Given) -> bool:
        """Whether a score may take long without using a core."""

    async def score(self, task: Given, sample: Path | None) -> Score:
        """Without a sample, what doing nothing scores."""


class TaskSource(Protocol[Kind]):
    tasks: list[Kind]
    sandbox_policy: SandboxPolicy
    cuts_long_prompts: bool  # or else their tasks go unscored

    def check(self) -> None:
        """Reads all that episodes need, so that bad input is refused now."""

    def tried_in_check(self) -> list[Kind]: ...

    def tool_terms(self) -> list[object]:
        """For fingerprints, as `prompt_terms` is."""

    def prompt_terms(self, *, hosted: bool) -> list[object]: ...

    def template(self, checkpoint: Checkpoint) -> ChatTemplate: ...

    def opening(self, task: Kind, chat: ChatTemplate | None) -> Opening:
        """A hosted model has no `chat`."""

    def running(
        self, output: OutputFolder, http: HttpClient
    ) -> AbstractAsyncContextManager[TaskRunner[Kind]]: ...
