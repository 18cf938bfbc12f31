"""Runs this node's share of one model's backlog."""

import asyncio
import contextlib
import dataclasses
import itertools
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from sparring.errors import InputError, counted
from sparring.llm.chat.model import ChatModel
from sparring.llm.checkpoints.checkpoint import Checkpoint
from sparring.llm.http import HttpClient
from sparring.llm.vllm.architecture import context_length
from sparring.llm.vllm.client import Replica
from sparring.llm.vllm.endpoints import Endpoints
from sparring.llm.vllm.managed import ManagedServers
from sparring.players.llm.replies import cut_off_warning
from sparring.runtime.concurrency import run_polling
from sparring.sweep import samples
from sparring.sweep.backlog import Backlog
from sparring.sweep.fingerprints import index_entry
from sparring.sweep.games.results import has_result
from sparring.sweep.nodes import SweepNodes
from sparring.sweep.output import STEP, IndexEntry, OutputFolder, rename_first
from sparring.sweep.plan import Plan
from sparring.sweep.policies import ChatPolicy, Policy, PromptBuilder, TokenPolicy
from sparring.sweep.records import SampleSpec
from sparring.sweep.rollouts import Rollouts
from sparring.sweep.tasks.source import Task, TaskRunner


@dataclass(frozen=True)
class SweepContext:
    """What the models of one sweep share."""

    plan: Plan
    output: OutputFolder
    nodes: SweepNodes
    http: HttpClient
    servers: Endpoints | ManagedServers
    runner: TaskRunner[Any]
    rollouts: Rollouts
    on_recorded: Callable[[SampleSpec], None]
    on_message: Callable[[str], None]


class ModelRun:
    def __init__(self, context: SweepContext, backlog: Backlog) -> None:
        self.model, self.name, self.pending = backlog.model, backlog.model.name, backlog.pending
        self.total, self.recorded = len(backlog.pending), 0
        self.entry: IndexEntry | None = None  # until its turn comes, as its weights must be read
        self.load_seconds = 0.0  # until its servers were ready
        self.seconds_an_episode = 0.0  # of the clock, with many at once
        self._context, self._backlog = context, backlog
        self._prompts: PromptBuilder | None = None
        self._problems: dict[str, str] = {}  # why a task cannot be run
        self._lacks_games = backlog.lacks_games

    @property
    def is_done(self) -> bool:
        return not self.pending and not self._lacks_games

    async def begin(self) -> IndexEntry:
        context, backlog = self._context, self._backlog
        context.on_message(
            f"{self.name}: {counted(backlog.kept, 'sample')} finished, and {self.total:,} to do"
        )
        if backlog.superseded:
            kept_in = next(iter(backlog.superseded.values())).parent
            context.on_message(f"{self.name} was written again; its old samples go to {kept_in}")
        if old := backlog.unfingerprinted:
            context.on_message(f"{self.name}: accepting {old:,} without a fingerprint")
        self.entry = await asyncio.to_thread(index_entry, context.plan, self.model, context.output)
        shared = self.entry["fingerprint"]
        self.pending[:] = (dataclasses.replace(sample, shared=shared) for sample in self.pending)
        if self.pending and isinstance(self.model, Checkpoint):
            self._prompts = await asyncio.to_thread(PromptBuilder, context.plan, self.model)
        self._problems = await asyncio.to_thread(self._find_problems)
        return self.entry

    async def advance(self, place: int) -> bool:
        """Does this node's share of what is left, if any. `place` deals out the games."""
        nodes = self._context.nodes
        await asyncio.to_thread(self._forget_what_is_done)
        nodes.refresh()
        able, count = nodes.able(self.name), self._context.plan.settings.samples
        mine = [s for s in self.pending if nodes.is_mine(s.index * count + s.number, able)]
        plays = self._lacks_games and nodes.is_mine(place, able)
        if others := sum((s.index * count + s.number) % nodes.count != nodes.rank for s in mine):
            self._context.on_message(f"{self.name}: taking over {counted(others, 'sample')}")
        if mine or plays:
            await self._run(mine, plays=plays)
            finished = set(map(id, mine))
            self.pending = [sample for sample in self.pending if id(sample) not in finished]
            self._lacks_games &= not plays
        return bool(mine or plays)

    def _on_recorded(self, sample: SampleSpec) -> None:
        self.recorded += 1
        self._context.on_recorded(sample)

    def _find_problems(self) -> dict[str, str]:
        tasks = {sample.task.id: sample.task for sample in self.pending}
        return {name: self._problem(task) for name, task in tasks.items()}

    def _problem(self, task: Task) -> str:
        error = self._context.runner.problems.get(task.id)
        return error or (self._prompts.problem(task) if self._prompts else "")

    def _forget_what_is_done(self) -> None:
        """By other nodes."""
        output = self._context.output
        if output.rank is None:
            return
        if self._lacks_games and self.entry:
            self._lacks_games = not has_result(output.games(self.name, self.entry["games"]))
        with contextlib.suppress(FileNotFoundError):
            present = set((output.path / self.name / STEP).iterdir())
            self.pending = [s for s in self.pending if s.folder not in present or self._lacks(s)]

    def _lacks(self, sample: SampleSpec) -> bool:
        found = samples.inspect(sample.folder).against(sample.fingerprint)
        if found.state == samples.SampleState.SETUP_FAILED:
            return found.why != self._problems[sample.task.id] or not found.why
        return found.state != samples.SampleState.COMPLETE

    def _move_superseded(self, mine: Sequence[SampleSpec]) -> None:
        for sample in mine:
            target = self._backlog.superseded.get(sample.folder)
            if target and samples.inspect(sample.folder).is_of_other_checkpoint(sample.fingerprint):
                target.parent.mkdir(parents=True, exist_ok=True)
                rename_first(sample.folder, target)

    async def _run(self, mine: Sequence[SampleSpec], *, plays: bool) -> None:
        context, ready = self._context, []
        await asyncio.to_thread(self._move_superseded, mine)
        for sample in mine:
            if problem := self._problems[sample.task.id]:
                await context.rollouts.record_setup_failure(sample, problem)
            else:
                ready.append(sample)
        if not ready and not plays:
            return
        replicas, began = [], time.monotonic()
        if isinstance(self.model, Checkpoint):
            replicas = await context.servers.serve(self.model)
        self.load_seconds = max(self.load_seconds, time.monotonic() - began)
        if ready:
            policy, began = self._policy(replicas, ready), time.monotonic()
            episodes = context.rollouts.run(ready, policy, self._on_recorded)
            await run_polling(episodes, context.servers.check_alive)
            self.seconds_an_episode = (time.monotonic() - began) / len(ready)
        games = context.plan.games
        if plays and games and self.entry:
            from sparring.sweep.games.playing import play_games

            context.on_message(f"{self.name}: playing its games")
            folder = context.output.games(self.name, self.entry["games"])
            chats = itertools.cycle(self._chat_models(replicas))
            job = play_games(games, chats, folder, context.output)
            await run_polling(job, context.servers.check_alive)
            if warning := await asyncio.to_thread(cut_off_warning, folder):
                context.on_message(f"{self.name}: {warning}; see games.max_tokens")

    def _policy(self, replicas: list[Replica], ready: Sequence[SampleSpec]) -> Policy:
        context = self._context
        if not isinstance(self.model, Checkpoint):
            return ChatPolicy(context.plan, context.http, self.model.chat)
        assert self._prompts
        budgets = context.plan.settings.budgets
        ample = budgets.prompt_tokens + budgets.response_tokens
        if any((replica.served.context or ample) < ample for replica in replicas):
            longest_prompt = max(len(self._prompts.ids(sample.task)) for sample in ready)
            self._check_context(self.model, replicas, longest_prompt)
        return TokenPolicy(context.plan, self._prompts, replicas)

    def _check_context(
        self, checkpoint: Checkpoint, replicas: list[Replica], longest_prompt: int
    ) -> None:
        """Only the checkpoint's own limit may cut an episode short. A server's would make the
        score depend on that machine's memory."""
        needed = longest_prompt + self._context.plan.settings.budgets.response_tokens
        served = min(replica.served.context or needed for replica in replicas)
        possible = min(needed, context_length(checkpoint.text_config) or needed)
        if served < possible:
            raise InputError(
                f"the server's context is {served:,} tokens, and an episode may need {possible:,}; "
                "start it with a larger --max-model-len, or lower budgets.response_tokens"
            )
        if served < needed:
            self._context.on_message(
                f"{self.name}: its context is {served:,} tokens, and an episode may need "
                f"{needed:,}; the response budget shrinks to fit"
            )

    def _chat_models(self, replicas: list[Replica]) -> list[ChatModel]:
        settings = self._context.plan.settings
        games, vllm = settings.games, settings.vllm
        if not isinstance(self.model, Checkpoint):
            chat = self.model.chat
            is_limited = any(key.endswith("tokens") for key in chat.fields)
            fields = {**chat.fields, **({} if is_limited else {"max_tokens": games.max_tokens})}
            return [dataclasses.replace(chat, fields=fields, legal_moves=games.legal_moves)]
        return [
            ChatModel(
                replica.client.url,
                "VLLM_API_KEY",
                replica.served.name,
                settings.sampling.model_dump()
                | {"max_tokens": min(games.max_tokens, (replica.served.context or 2**30) // 2)},
                games.legal_moves,
                settings.workers,
                vllm.retries,
                vllm.request_timeout,
            )
            for replica in replicas
        ]
