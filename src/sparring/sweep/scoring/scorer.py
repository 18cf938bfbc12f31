"""Runs a task's verifier on a disposable copy of a workspace."""

import asyncio
import contextlib
import math
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from sparring.errors import SparringError
from sparring.llm.digests import digest
from sparring.llm.http import Http
from sparring.llm.json_files import read_object
from sparring.runs.files import write_json
from sparring.sweep.bundle import Task
from sparring.sweep.output import OutputFolder, remove_tree
from sparring.sweep.samples import stored_score
from sparring.sweep.sandbox.jail import Jail, Outcome
from sparring.sweep.sandbox.walls import GUEST, Cell
from sparring.sweep.scoring.judge import hearing
from sparring.sweep.settings import Judge
from sparring.sweep.workspaces import copy_workspace, disarm, staging

SCORE_FILE, FULL_MARKS = "workplace_score.json", 100
KILLED = 128


class Unscored(Exception):
    def __init__(self, cause: str, detail: str) -> None:
        self.record = {"score": None, "cause": cause, "detail": detail}


class Scorer:
    def __init__(self, output: OutputFolder, jail: Jail, judge: Judge, http: Http) -> None:
        self._output = output
        self._jail = jail
        self._judge = judge
        self._http = http

    def is_due(self, task: Task, file: Path) -> bool:
        """Unless the file holds a score from this verifier and judge."""
        stored = stored_score(file)
        return not stored or stored["score"] is None or stored["verifier"] != self._stamp(task)

    async def score(self, task: Task, workspace: Path, file: Path) -> dict[str, Any]:
        async with staging(self._output) as folder:
            cell = Cell(folder / "workspace", folder / "home", [task.folder])
            try:
                await asyncio.to_thread(_lay_out, workspace, cell.workspace)
                record = _verdict(await self._verify(task, cell), cell.workspace / SCORE_FILE)
            except Unscored as unscored:
                record = unscored.record
        await asyncio.to_thread(write_json, file, record | {"verifier": self._stamp(task)})
        return record

    def _stamp(self, task: Task) -> str:
        judge = self._judge.model if task.may_ask_judge else ""
        return digest([task.verifier_digest, task.digest, judge])

    async def _verify(self, task: Task, cell: Cell) -> Outcome:
        walls = self._jail.walls
        words = [walls.python, "-B", str(task.verifier), str(cell.workspace)]
        if not task.may_ask_judge:
            return await self._jail.run(cell, words, walls.settings.verifier_timeout)
        async with hearing(self._judge, self._http, cell.scratch / "judge") as judge:
            if walls.kind == "bubblewrap":
                bridge = [str(GUEST / "bridge.py"), "../home/judge", str(judge.port)]
                words = [walls.python, "-I", "-S", *bridge, *words]
            cell = replace(cell, variables=judge.variables, port=judge.port)
            outcome = await self._jail.run(cell, words, walls.settings.verifier_timeout)
        if judge.failure:
            raise Unscored("judge_failed" if self._judge.url else "no_judge", judge.failure)
        return outcome


def _lay_out(workspace: Path, copy: Path) -> None:
    try:
        copy_workspace(workspace, copy)
        disarm(copy)
        if (planted := copy / SCORE_FILE).is_dir() and not planted.is_symlink():
            remove_tree(planted)
        planted.unlink(missing_ok=True)
    except (SparringError, OSError) as error:
        raise Unscored("workspace_unreadable", str(error)) from None


def _verdict(outcome: Outcome, file: Path) -> dict[str, Any]:
    """Some verifiers exit with 1 to say that the task failed; that alone is no crash."""
    if outcome.breach:
        raise Unscored("verifier_stopped", outcome.breach)
    written = os.path.lexists(file)
    raised = b"Traceback (most recent call last)" in outcome.stderr.tail
    if outcome.code and (raised or not written or not 0 < outcome.code < KILLED):
        raise Unscored("verifier_crashed", outcome.last_words())
    if not written:
        raise Unscored("no_score", f"the verifier wrote no {SCORE_FILE}")
    found: dict[str, Any] = {}
    if file.is_file() and not file.is_symlink():
        with contextlib.suppress(SparringError):
            found = read_object(file, limit_mb=1)
    if (total := _number(found.get("total_score"))) is None:
        raise Unscored("bad_score", f"{SCORE_FILE} has no number as total_score")
    details = found["details"] if isinstance(found.get("details"), list) else []
    maxima = sum(_number(item.get("max_score")) or 0 for item in details if isinstance(item, dict))
    return {
        "score": min(max(total / FULL_MARKS, 0), 1),
        "score_of_listed": min(max(total / maxima, 0), 1) if maxima > 0 else None,
        "cause": None,
        "total_score": total,
        "details": details,
    }


def _number(value: Any) -> float | None:
    is_number = type(value) in (int, float) and abs(value) < 1e300 and math.isfinite(value)
    return float(value) if is_number else None
