"""Each task's workspace is built once and kept, so that every checkpoint meets the same one."""

import asyncio
import contextlib
import os
import subprocess
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sparring.core.machine import cores
from sparring.errors import SparringError
from sparring.llm.concurrency import together
from sparring.runs.files import read_json, rename_durably, write_json
from sparring.sweep.bundle import Task
from sparring.sweep.output import OutputFolder, remove_tree
from sparring.sweep.sandbox.jail import Jail
from sparring.sweep.sandbox.walls import GUEST, Cell


@dataclass(frozen=True)
class Build:
    workspace: Path
    record: dict[str, Any]  # the builder's `returncode`, `stdout`, `stderr`, `elapsed_seconds`
    error: str = ""


class Workspaces:
    def __init__(self, output: OutputFolder, jail: Jail) -> None:
        self._output = output
        self._jail = jail
        self._cores = asyncio.Semaphore(cores())

    async def build_all(self, tasks: Sequence[Task]) -> dict[str, Build]:
        builds = await together(map(self._build, tasks))
        return {task.id: build for task, build in zip(tasks, builds, strict=True)}

    async def _build(self, task: Task) -> Build:
        """A failure is not kept, so the next sweep tries again."""
        kept = self._output.workspaces / f"{task.id}-{task.digest}"
        if kept.is_dir():
            return Build(kept / "workspace", read_json(kept / "builder.json"))
        walls = self._jail.walls
        async with self._cores, staging(self._output) as folder:
            cell = Cell(folder / "build/workspace", folder / "home", [task.folder])
            cell.workspace.mkdir(parents=True)
            words = [walls.python, str(GUEST / "build.py"), str(task.builder), str(task.folder)]
            outcome = await self._jail.run(cell, words, walls.settings.builder_timeout)
            record = {
                "returncode": outcome.code,
                "stdout": outcome.stdout.ending(),
                "stderr": outcome.stderr.ending(),
                "elapsed_seconds": outcome.seconds,
            }
            if outcome.code or outcome.breach:
                return Build(kept / "workspace", record, f"builder: {outcome.last_words()}")
            write_json(folder / "build/builder.json", record)
            rename_durably(folder / "build", kept)
        return Build(kept / "workspace", record)


@contextlib.asynccontextmanager
async def staging(output: OutputFolder) -> AsyncIterator[Path]:
    """A folder that holds an empty `home`. After an error it is left to the output's claim."""
    folder = output.new_staging()
    (folder / "home").mkdir()
    yield folder
    await asyncio.to_thread(remove_tree, folder)


def copy_workspace(source: Path, target: Path) -> None:
    """With its modes and times, and links as links."""
    target.parent.mkdir(parents=True, exist_ok=True)
    copy = ["cp", "-R", "--preserve=mode,timestamps", "--reflink=auto", "-T", "--"]
    if _complaint([*copy, str(source), str(target)]):
        _complaint(["chmod", "-R", "u+rX", "--", str(source)])  # a command may have locked a file
        remove_tree(target)
        if complaint := _complaint([*copy, str(source), str(target)]):
            raise SparringError(f"cannot copy {source}: {complaint.rpartition(': ')[2]}")
    unlock(target)


def unlock(folder: Path) -> None:
    """A command may have taken away our own rights to it."""
    folder.chmod(folder.stat().st_mode | 0o700)


def disarm(workspace: Path) -> None:
    """No link may lend a verifier's own files to the answer, and no pipe may make it hang."""
    folders = [workspace]
    for folder in folders:
        for entry in list(os.scandir(folder)):
            path = Path(entry.path)
            if entry.is_dir(follow_symlinks=False):
                folders.append(path)
            elif not entry.is_file(follow_symlinks=False):
                link = entry.is_symlink()
                if link and Path(os.path.realpath(path)).is_relative_to(workspace):
                    continue
                unlock(folder)
                path.unlink()
                if link:
                    path.symlink_to("/dev/null/outside")


def _complaint(command: list[str]) -> str:
    done = subprocess.run(command, capture_output=True, start_new_session=True)
    return done.stderr.decode(errors="replace").strip() or "failed" if done.returncode else ""
