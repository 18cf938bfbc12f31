"""`eval check`: tries everything that can fail, before any GPU time is spent."""

import asyncio
import tempfile
from typing import TypedDict

from sparring.errors import SparringError
from sparring.llm.chat.client import ChatClient
from sparring.llm.http import open_http
from sparring.llm.vllm.endpoints import Endpoints
from sparring.runtime.concurrency import run_polling
from sparring.storage.upgrade import VERIFIER_FAILURES
from sparring.sweep.callbacks import Callbacks
from sparring.sweep.output import OutputFolder
from sparring.sweep.plan import Plan
from sparring.sweep.policies import PromptBuilder
from sparring.sweep.reference import Reference
from sparring.sweep.samples import stored_score
from sparring.sweep.scoring.queue import ScoringQueue
from sparring.sweep.settings import SweepSettings


class TaskCheck(TypedDict):
    task_id: str
    floor: float | None  # the score of its untouched workspace, or of an empty answer
    zeroed: str | None  # how its verifier failed on the untouched workspace, which scores 0
    problem: str | None  # why its samples would go unscored


class PreflightResult(TypedDict):
    sandbox: str
    models: list[str]
    tasks: list[TaskCheck]
    untried: int  # rows, since only some of each source are tried


def preflight(plan: Plan, callbacks: Callbacks) -> PreflightResult:
    """Prepares the tasks in a temporary folder, and scores doing nothing."""
    try:
        plan.check_launch()
    except SparringError as error:  # a bundle may be checked on a machine that will not run it
        callbacks.on_message(f"warning: {error}")
    checkpoints = plan.models.checkpoints
    for why in plan.models.skipped.values():
        callbacks.on_message(f"skipping {why}")
    by_tokenizer = {checkpoint.tokenizer_digest: checkpoint for checkpoint in checkpoints}
    prompt_builders = [PromptBuilder(plan, checkpoint) for checkpoint in by_tokenizer.values()]

    if plan.settings.data:
        callbacks.on_message(_job_summary(plan.settings))
    tasks = plan.source.tried_in_check()

    async def main(output: OutputFolder) -> dict[str, str]:
        async with open_http() as http, plan.source.running(output, http) as runner:
            if plan.settings.vllm.endpoints:
                await Endpoints(http, plan.settings.vllm, callbacks.on_message).check(checkpoints)
            for model in plan.models.ready:
                if isinstance(model, Reference):
                    await ChatClient(http, model.chat).check_reachable()
            scoring = ScoringQueue(output, runner)
            job = scoring.score_all(tasks)
            await run_polling(job, lambda: callbacks.on_progress(scoring.progress()))
            return runner.problems

    rows = []
    with tempfile.TemporaryDirectory() as folder, OutputFolder(folder).claimed():
        output = OutputFolder(folder)
        unprepared = asyncio.run(main(output))
        for task in tasks:
            floor = stored_score(output.floor(task.id))
            failure = f"{floor['cause']}: {floor['detail']}" if floor and floor["cause"] else None
            score = floor["score"] if floor else None
            zeroed = failure if floor and floor["cause"] in VERIFIER_FAILURES else None
            problems = [
                unprepared.get(task.id),
                *(builder.problem(task) for builder in prompt_builders),
                None if zeroed else failure,
            ]
            problem = next(filter(None, problems), None)
            rows.append(TaskCheck(task_id=task.id, floor=score, zeroed=zeroed, problem=problem))
    names = [model.name for model in plan.models.ready]
    return {
        "sandbox": plan.source.sandbox_policy.kind,
        "models": names,
        "tasks": rows,
        "untried": len(plan.tasks) - len(rows),
    }


def _job_summary(settings: SweepSettings) -> str:
    """Much of it may have come from a job's settings, unseen."""
    sampling, budgets = settings.sampling, settings.budgets
    parts = {
        "rows": ", ".join(settings.data),
        "reward": settings.reward or "verl's own",
        "tools": settings.agent.tool_config or settings.verl.function_tools or "none",
        "sampling": "greedy" if sampling.is_greedy else f"temperature {sampling.temperature:g}",
        "tokens": f"{budgets.prompt_tokens:,} of prompt, {budgets.response_tokens:,} of response",
    }
    return "\n".join(f"{name}: {said}" for name, said in parts.items())


def preflight_passed(result: PreflightResult) -> bool:
    return not any(task["problem"] for task in result["tasks"])
