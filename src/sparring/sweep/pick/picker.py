"""Runs a pick's rounds. With several nodes, the leader decides each and the others follow."""

import asyncio
import dataclasses
from collections.abc import Awaitable, Callable
from statistics import median

from sparring.errors import counted
from sparring.llm.digests import digest
from sparring.sweep.backlog import Share
from sparring.sweep.fingerprints import conditions
from sparring.sweep.model_run import SweepContext
from sparring.sweep.nodes import POLL_SECONDS, Order
from sparring.sweep.pick.race import MOST_ROUNDS, Round, affordable_rounds, first_round
from sparring.sweep.pick.stored import Terms, contest_of, read_terms, replay, write_terms
from sparring.sweep.roster import Roster
from sparring.sweep.scoring.queue import ScoringQueue

ENDED: Order = {"names": [], "tasks": [0, 0], "samples": [0, 0]}


class Picker:
    def __init__(self, context: SweepContext, roster: Roster) -> None:
        self._context, self._roster, self._nodes = context, roster, context.nodes
        self._earlier_rounds = 0
        plan = context.plan
        # By digest, so that held-back tasks are no file's tail, and every node has the same order.
        self._places = sorted(range(len(plan.tasks)), key=lambda n: digest(plan.tasks[n].id))
        self._terms = Terms(
            names=[checkpoint.name for checkpoint in plan.models.checkpoints],
            left_out=[],
            tasks=[plan.tasks[place].id for place in self._places],
            samples=plan.settings.samples,
            greedy=plan.settings.sampling.is_greedy,
            conditions=conditions(plan),
            rounds=plan.settings.pick_rounds,
        )

    def progress(self, of_round: float) -> float:
        """Their number is not known, so each round counts as half of what is left."""
        return 1 - 0.5**self._earlier_rounds * (1 - of_round / 2)

    def first_share(self) -> Share:
        share = self._share(_order_of(first_round(contest_of(self._terms))))
        return dataclasses.replace(share, with_stored=True)

    async def run(self, finish_runs: Callable[[], Awaitable[None]], scoring: ScoringQueue) -> None:
        """The roster holds the first round."""
        await finish_runs()
        checkpoints = {model.name: model for model in self._context.plan.models.checkpoints}
        done = [_order_of(first_round(contest_of(self._terms)))]
        while (order := await self._next_order(done, scoring)) != ENDED:
            share = self._share(order)
            self._context.on_message(
                f"round {len(done) + 1}: {counted(len(share.numbers), 'sample')} of "
                f"{counted(len(share.tasks), 'task')}, for {', '.join(order['names'])}"
            )
            await self._roster.add([checkpoints[name] for name in order["names"]], share)
            self._earlier_rounds = len(done)
            await finish_runs()
            done.append(order)

    def _rounds(self) -> int:
        """A pick that resumes keeps its own, or its later rounds would be others."""
        earlier = read_terms(self._context.output)
        if earlier and {**earlier, "rounds": 0, "left_out": []} == self._terms:
            return earlier["rounds"]
        names = self._terms["names"]
        timed = [run for run in self._roster.runs if run.seconds_an_episode and run.name in names]
        if not timed:
            return MOST_ROUNDS
        load = median(run.load_seconds for run in timed)
        episodes = len(self._places) * self._terms["samples"] / self._nodes.count
        a_pass = episodes * median(run.seconds_an_episode for run in timed)
        rounds = affordable_rounds(len(names), load, a_pass)
        if rounds < MOST_ROUNDS and not self._terms["greedy"]:
            self._context.on_message(
                f"a checkpoint loads in {load:.0f}s and runs the tasks in {a_pass:.0f}s, "
                f"so the choice takes at most {counted(rounds, 'more round')}"
            )
        return rounds

    async def _next_order(self, done: list[Order], scoring: ScoringQueue) -> Order:
        state = self._nodes.state
        await scoring.drained()
        # A new list each time, because another thread may be writing this one out.
        state["orders"], state["scored_rounds"] = list(done), len(done)
        while True:
            self._nodes.refresh()
            peers = self._nodes.alive().values()
            if ahead := [peer for peer in peers if len(peer["orders"]) > len(done)]:
                order = ahead[0]["orders"][len(done)]
                break
            if self._nodes.leads() and all(peer["scored_rounds"] >= len(done) for peer in peers):
                order = await self._decide(done, scoring)
                break
            await asyncio.sleep(POLL_SECONDS)
        state["orders"] = [*done, order]
        return order

    async def _decide(self, done: list[Order], scoring: ScoringQueue) -> Order:
        plan, output = self._context.plan, self._context.output
        nodes = self._nodes.alive().values()
        self._terms["left_out"] = [
            name for name in self._terms["names"] if all(name in node["failed"] for node in nodes)
        ]
        if self._terms["left_out"] and not plan.settings.continue_on_error:
            return ENDED
        self._terms["rounds"] = self._terms["rounds"] or self._rounds()
        self._roster.update_index()
        write_terms(output, self._terms)
        await scoring.add_all(plan.tasks, self._terms["names"], again=False)
        await scoring.drained()
        rounds, _, is_finished = await asyncio.to_thread(replay, output, self._terms)
        order = ENDED if is_finished else _order_of(rounds[-1])
        return ENDED if order in done else order

    def _share(self, order: Order) -> Share:
        return Share(sorted(self._places[slice(*order["tasks"])]), range(*order["samples"]))


def _order_of(step: Round) -> Order:
    tasks, samples = step.tasks, step.samples
    return {
        "names": step.names,
        "tasks": [tasks.start, tasks.stop],
        "samples": [samples.start, samples.stop],
    }
