"""The confined processes that carry out the file tools."""

import asyncio
import contextlib
import json
from asyncio.subprocess import PIPE, Process
from pathlib import Path
from typing import Any

from sparring.sweep.sandbox.guest.file_tools import Refusal
from sparring.sweep.sandbox.jail import Jail
from sparring.sweep.sandbox.walls import GUEST, Cell

PATIENCE = 0.25  # seconds with every clerk busy, after which another is started

Clerk = tuple[Process, contextlib.AsyncExitStack]


class Clerks(contextlib.AsyncExitStack):
    """Episodes share them, since starting one costs as much as a hundred calls. They run none of
    the model's code, and can write only the folder that holds the episodes in progress."""

    def __init__(self, jail: Jail, folder: Path, seconds: float) -> None:
        super().__init__()
        self.jail = jail
        self._cell = Cell(folder, folder)
        self._seconds = seconds
        self._idle = asyncio.Queue[Clerk]()
        self._door = asyncio.Lock()
        self._count = 0

    async def ask(
        self, workspace: Path, tool: str, arguments: Any, characters: int
    ) -> tuple[bool, str]:
        """Whether it worked, and the observation."""
        request = json.dumps([str(workspace), tool, arguments, characters]).encode() + b"\n"
        process, life = clerk = await self._take()
        assert process.stdin and process.stdout
        try:
            process.stdin.write(request)
            async with asyncio.timeout(self._seconds):
                worked, observation = json.loads(await process.stdout.readline())
        except (TimeoutError, ValueError) as error:
            self._count -= 1
            await life.aclose()
            late = isinstance(error, TimeoutError)
            what = f"timed out after {self._seconds:g}s" if late else "crashed"
            raise Refusal(f"{tool} {what}") from None
        self._idle.put_nowait(clerk)
        return worked, observation

    async def _take(self) -> Clerk:
        async with self._door:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(PATIENCE if self._count else 0):
                    return await self._idle.get()
            words = [self.jail.walls.python, "-I", "-S", "-X", "utf8", str(GUEST / "file_tools.py")]
            life = await self.enter_async_context(contextlib.AsyncExitStack())
            process = await life.enter_async_context(self.jail.started(self._cell, words, PIPE))
            self._count += 1
            return process, life
