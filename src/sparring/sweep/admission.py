"""Brings the steps that a watcher finds onto a sweep's roster."""

import asyncio
import itertools
import time

from sparring.errors import InputError, SparringError
from sparring.llm.checkpoints.checkpoint import Checkpoint
from sparring.sweep.model_run import SweepContext
from sparring.sweep.roster import Roster
from sparring.sweep.scoring.queue import ScoringQueue
from sparring.sweep.watcher import Watcher


class Admission:
    def __init__(
        self, context: SweepContext, watcher: Watcher, roster: Roster, scoring: ScoringQueue
    ) -> None:
        self._context, self._watcher = context, watcher
        self._roster, self._scoring = roster, scoring
        self._told: dict[str, str] = {}  # why a step is not ready

    async def wait_for_next(self) -> bool:
        """Until a step is admitted, or False once nothing has changed for the timeout."""
        timeout, watcher = self._context.plan.settings.watch_timeout, self._watcher
        watcher.last_change = time.monotonic()
        for look in itertools.count():
            if await self.admit_next():
                return True
            if 0 < timeout < time.monotonic() - watcher.last_change:
                break
            if look == 0:
                folders = ", ".join(str(job.path) for job in watcher.jobs)
                self._context.on_message(
                    f"waiting for a whole checkpoint in {folders}; Ctrl-C stops"
                )
            await asyncio.sleep(watcher.look_seconds)
        return False

    async def admit_next(self) -> bool:
        """One whole checkpoint, and each step that has lost its weights. Whether there was any."""
        whole = await asyncio.to_thread(self._watcher.whole)
        changed = [self._admit_lost(), await self._admit_outdated(), await self._admit_one(whole)]
        for name, why in self._watcher.waiting.items():
            if self._told.get(name) != why:
                self._context.on_message(f"not ready: {why}")
        self._told = dict(self._watcher.waiting)
        return any(changed)

    async def _admit_one(self, whole: list[Checkpoint]) -> bool:
        for checkpoint in whole:
            try:  # its template may come last
                await asyncio.to_thread(self._context.plan.chat, checkpoint)
            except InputError as error:
                self._watcher.waiting[checkpoint.name] = f"{checkpoint.name}: {error}"
                continue
            self._watcher.take(checkpoint)
            await self._forget(checkpoint.name)
            try:
                await self._roster.add([checkpoint])
            except SparringError as error:
                self._roster.fail(checkpoint.name, str(error))
            return True
        return False

    def _admit_lost(self) -> bool:
        output = self._context.output
        lost = [step for step in self._watcher.take_lost() if not output.samples_of(step.name)]
        for step in lost:
            self._roster.add_lost(step)
        return bool(lost)

    async def _admit_outdated(self) -> bool:
        outdated = self._watcher.take_outdated()
        scored = [step for step in outdated if self._roster.was_watched_before(step.name)]
        for step in scored:
            await self._forget(step.name)
            self._roster.add_unmerged(step)
        return bool(scored)

    async def _forget(self, name: str) -> None:
        """What became of a step before it was written again."""
        if self._roster.has(name):
            await self._scoring.drained()  # or an old sample's score could land in a new one
        self._roster.remove(name)
