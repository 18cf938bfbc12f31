"""Each task's workspace is built once and kept, so that every checkpoint meets the same one."""

import asyncio
import contextlib
import os
import subprocess
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from sparring.errors import SparringError
from sparring.runtime.concurrency import gather_or_cancel
from sparring.runtime.machine import cores
from sparring.storage.files import read_json, write_json
from sparring.sweep.bundle import Task
from sparring.sweep.nodes import POLL_SECONDS, Nodes
from sparring.sweep.output import OutputFolder, remove_tree, rename_first
from sparring.sweep.sample_format import BuilderRecord
from sparring.sweep.sandbox.policy import GUEST, ExecSpec
from sparring.sweep.sandbox.runner import Sandbox


@dataclass(frozen=True)
class Build:
    workspace: Path
    record: BuilderRecord
    error: str = ""


class Workspaces:
    def __init__(self, output: OutputFolder, sandbox: Sandbox) -> None:
        self._output = output
        self._sandbox = sandbox
        self._cores = asyncio.Semaphore(cores())

    async def build_all(self, tasks: Sequence[Task]) -> dict[str, Build]:
        builds = await gather_or_cancel(map(self._build, tasks))
        return {task.id: build for task, build in zip(tasks, builds, strict=True)}

    async def build_shared(self, tasks: Sequence[Task], nodes: Nodes) -> dict[str, Build]:
        """Each node builds its share, and waits for the rest."""
        builds: dict[str, Build] = {}
        while True:
            nodes.refresh()
            failed, built = nodes.failed_builds(), set(self._output.workspaces.iterdir())
            for task in (task for task in tasks if task.id not in builds):
                if self._folder(task) in built:
                    builds[task.id] = self._kept(task)
                elif error := failed.get(task.id):
                    record = BuilderRecord(returncode=1, stdout="", stderr=error, elapsed_seconds=0)
                    builds[task.id] = Build(self._folder(task) / "workspace", record, error)
            if not (left := [(n, task) for n, task in enumerate(tasks) if task.id not in builds]):
                return builds
            able = nodes.able()
            if not (mine := [task for place, task in left if nodes.is_mine(place, able)]):
                await asyncio.sleep(POLL_SECONDS)
            builds |= await self.build_all(mine)
            nodes.state["failed_builds"] = {name: b.error for name, b in builds.items() if b.error}

    def _folder(self, task: Task) -> Path:
        return self._output.workspaces / f"{task.id}-{task.digest}"

    def _kept(self, task: Task) -> Build:
        record = cast(BuilderRecord, read_json(self._folder(task) / "builder.json"))
        return Build(self._folder(task) / "workspace", record)

    async def _build(self, task: Task) -> Build:
        """A failure is not kept, so the next sweep tries again."""
        if (cached := self._folder(task)).is_dir():
            return self._kept(task)
        policy = self._sandbox.policy
        async with self._cores, staging(self._output) as folder:
            spec = ExecSpec(folder / "build/workspace", folder / "home", [task.folder])
            spec.workspace.mkdir(parents=True)
            words = [policy.python, str(GUEST / "build.py"), str(task.builder), str(task.folder)]
            result = await self._sandbox.run(spec, words, policy.settings.builder_timeout)
            record: BuilderRecord = {
                "returncode": result.code,
                "stdout": result.stdout.tail_text(),
                "stderr": result.stderr.tail_text(),
                "elapsed_seconds": result.seconds,
            }
            if result.code or result.limit_hit:
                return Build(cached / "workspace", record, f"builder: {result.error_summary()}")
            write_json(folder / "build/builder.json", dict(record))
            rename_first(folder / "build", cached)
        return self._kept(task)


@contextlib.asynccontextmanager
async def staging(output: OutputFolder) -> AsyncIterator[Path]:
    """A folder that holds an empty `home`. After an error, `OutputFolder.claimed` removes it."""
    folder = output.new_staging()
    (folder / "home").mkdir()
    yield folder
    await asyncio.to_thread(remove_tree, folder)


def copy_workspace(source: Path, target: Path) -> None:
    """With its modes and times, and links as links."""
    target.parent.mkdir(parents=True, exist_ok=True)
    copy = ["cp", "-R", "--preserve=mode,timestamps", "--reflink=auto", "-T", "--"]
    if _error_of([*copy, str(source), str(target)]):
        _error_of(["chmod", "-R", "u+rX", "--", str(source)])  # a command may have locked a file
        remove_tree(target)
        if error := _error_of([*copy, str(source), str(target)]):
            raise SparringError(f"cannot copy {source}: {error.rpartition(': ')[2]}")
    unlock(target)


def unlock(folder: Path) -> None:
    """A command may have taken away our own rights to it."""
    folder.chmod(folder.stat().st_mode | 0o700)


def remove_unsafe_entries(workspace: Path) -> None:
    """A link out could pass a verifier's files off as the answer, and a pipe could hang it."""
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


def _error_of(command: list[str]) -> str:
    done = subprocess.run(command, capture_output=True, start_new_session=True)
    return done.stderr.decode(errors="replace").strip() or "failed" if done.returncode else ""
