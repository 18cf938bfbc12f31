"""Runs a task's verifier on a disposable copy of a workspace."""

import asyncio
import contextlib
import math
import os
import re
import signal
from dataclasses import replace
from pathlib import Path
from typing import Any

from sparring.errors import SparringError
from sparring.llm.digests import digest
from sparring.llm.http import HttpClient
from sparring.llm.json_files import read_object
from sparring.sweep.output import OutputFolder, remove_tree
from sparring.sweep.sample_format import Score
from sparring.sweep.sandbox.policy import ExecSpec
from sparring.sweep.sandbox.runner import ExecResult, Sandbox
from sparring.sweep.scoring.judge import judge_proxy
from sparring.sweep.settings import JudgeSettings
from sparring.sweep.tasks.bundle import BundleTask
from sparring.sweep.tasks.workspaces import copy_workspace, remove_unsafe_entries, staging

SCORE_FILE, MAX_SCORE = "workplace_score.json", 100
KILLED = 128
MISSING_MODULE = re.compile(r"ModuleNotFoundError: No module named '(\w+)")


class UnscoredError(Exception):
    """No model caused it."""

    def __init__(self, cause: str, detail: str) -> None:
        self.record = Score(score=None, cause=cause, detail=detail)


class Scorer:
    def __init__(
        self, output: OutputFolder, sandbox: Sandbox, judge: JudgeSettings, http: HttpClient
    ) -> None:
        self._output = output
        self._sandbox = sandbox
        self._judge = judge
        self._http = http

    async def score(self, task: BundleTask, workspace: Path) -> Score:
        async with staging(self._output) as folder:
            spec = ExecSpec(folder / "workspace", folder / "home", [task.folder])
            try:
                await asyncio.to_thread(_prepare_copy, workspace, spec.workspace)
                result = await self._verify(task, spec)
                _check_verifier_ran(task, result)
                record = _read_score(result, spec.workspace / SCORE_FILE)
            except UnscoredError as unscored:
                record = unscored.record
        return record

    def verifier_digest(self, task: BundleTask) -> str:
        judge = self._judge.model if task.may_ask_judge else ""
        return digest([task.verifier_digest, task.digest, judge])

    async def _verify(self, task: BundleTask, spec: ExecSpec) -> ExecResult:
        policy = self._sandbox.policy
        words = [policy.python, "-B", str(task.verifier), str(spec.workspace)]
        if not task.may_ask_judge:
            return await self._sandbox.run(spec, words, policy.settings.verifier_timeout)
        async with judge_proxy(self._judge, self._http, spec.scratch) as judge:
            words = judge.doorway.leading_out(policy, words)
            spec = replace(spec, variables=judge.variables, port=judge.doorway.port)
            result = await self._sandbox.run(spec, words, policy.settings.verifier_timeout)
        if judge.failure:
            raise UnscoredError("judge_failed" if self._judge.url else "no_judge", judge.failure)
        return result


def _prepare_copy(workspace: Path, copy: Path) -> None:
    try:
        copy_workspace(workspace, copy)
        remove_unsafe_entries(copy)
        planted = copy / SCORE_FILE
        if planted.is_dir() and not planted.is_symlink():
            remove_tree(planted)
        planted.unlink(missing_ok=True)
    except (SparringError, OSError) as error:
        raise UnscoredError("workspace_unreadable", str(error)) from None


def _check_verifier_ran(task: BundleTask, result: ExecResult) -> None:
    """Raises if the machine or the task's own code kept it from judging any work at all."""
    if result.limit_hit or not result.code:
        return
    summary = result.error_summary()
    if result.code in (-signal.SIGKILL, KILLED + signal.SIGKILL):
        raise UnscoredError("verifier_broken", "something outside the sweep killed it")
    # A verifier may import a module that the model was asked to write.
    missing = MISSING_MODULE.match(summary)
    lacks_library = False
    if missing:
        lacks_library = not re.search(rf"(?<![A-Za-z_]){missing[1]}\b", task.prompt(), re.ASCII)
    is_malformed = summary.startswith("SyntaxError") and f"({task.verifier.name}, " in summary
    if lacks_library or is_malformed or summary.startswith("bwrap: "):
        raise UnscoredError("verifier_broken", summary)


def _zero(cause: str, detail: str) -> Score:
    """As in training. To leave such a sample out would reward the model that broke the verifier."""
    return Score(score=0.0, score_of_listed=0.0, cause=cause, detail=detail)


def _read_score(result: ExecResult, file: Path) -> Score:
    """Some verifiers exit with 1 to say that the task failed; that alone is no crash."""
    if result.limit_hit:
        return _zero("verifier_stopped", result.limit_hit)
    written = os.path.lexists(file)
    raised = b"Traceback (most recent call last)" in result.stderr.tail
    if result.code and (raised or not written or not 0 < result.code < KILLED):
        return _zero("verifier_crashed", result.error_summary())
    if not written:
        return _zero("no_score", f"the verifier wrote no {SCORE_FILE}")
    found: dict[str, Any] = {}
    if file.is_file() and not file.is_symlink():
        with contextlib.suppress(SparringError):
            found = read_object(file, limit_mb=1)
    if (total := _number(found.get("total_score"))) is None:
        return _zero("bad_score", f"{SCORE_FILE} has no number as total_score")
    details = found["details"] if isinstance(found.get("details"), list) else []
    maxima = sum(_number(item.get("max_score")) or 0 for item in details if isinstance(item, dict))
    return {
        "score": min(max(total / MAX_SCORE, 0), 1),
        "score_of_listed": min(max(total / maxima, 0), 1) if maxima > 0 else None,
        "cause": None,
        "total_score": total,
        "details": details,
    }


def _number(value: Any) -> float | None:
    is_number = type(value) in (int, float) and abs(value) < 1e300 and math.isfinite(value)
    return float(value) if is_number else None
