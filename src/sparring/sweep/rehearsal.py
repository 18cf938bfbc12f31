"""`eval check`: everything that can fail, tried before any GPU time."""

import asyncio
import tempfile
from typing import Any

from sparring.llm.concurrency import watched
from sparring.llm.endpoints import Endpoints
from sparring.llm.http import open_http
from sparring.sweep.callbacks import Audience
from sparring.sweep.output import OutputFolder
from sparring.sweep.plan import Plan
from sparring.sweep.rollouts import Opening
from sparring.sweep.samples import stored_score
from sparring.sweep.sandbox.jail import Jail
from sparring.sweep.scoring.queue import Marking
from sparring.sweep.workspaces import Build, Workspaces


def rehearse(plan: Plan, audience: Audience) -> dict[str, Any]:
    """Builds each task in a temporary folder, and verifies its untouched workspace."""
    by_tokenizer = {checkpoint.tokenizer_digest: checkpoint for checkpoint in plan.checkpoints}
    openings = [Opening(plan, checkpoint) for checkpoint in by_tokenizer.values()]

    async def main(output: OutputFolder) -> dict[str, Build]:
        async with open_http() as http:
            if plan.settings.vllm.endpoints:
                await Endpoints(http, plan.settings.vllm, audience.tell).check(plan.checkpoints)
            marking = Marking(output, jail := Jail(plan.walls), plan.settings.judge, http)
            job = marking.mark_all(plan.tasks, Workspaces(output, jail))
            return await watched(job, lambda: audience.on_progress(marking.progress()))

    rows = []
    with tempfile.TemporaryDirectory() as folder, (output := OutputFolder(folder)).claimed():
        builds = asyncio.run(main(output))
        for task in plan.tasks:
            floor = stored_score(output.floor(task.id)) or {}
            flaws = [builds[task.id].error, *(opening.flaw(task) for opening in openings)]
            flaws += [f"{floor['cause']}: {floor['detail']}"] if floor.get("cause") else []
            problem = next(filter(None, flaws), None)
            rows.append({"task_id": task.id, "floor": floor.get("score"), "problem": problem})
    names = [checkpoint.name for checkpoint in plan.checkpoints]
    return {"sandbox": plan.walls.kind, "models": names, "tasks": rows}
