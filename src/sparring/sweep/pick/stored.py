"""A pick in an output folder: its terms, and its rounds as the stored scores give them."""

import functools
from typing import TypedDict, cast

import numpy as np

from sparring.storage.files import read_json, rename_durably, write_json
from sparring.sweep import samples
from sparring.sweep.output import Conditions, OutputFolder
from sparring.sweep.pick.race import (
    Contest,
    Progress,
    Table,
    UnfinishedError,
    first_round,
    follow,
    race,
)
from sparring.sweep.report.format import Pick

STILL_TO_DO = (samples.NOT_SCORED, "missing", "damaged", "outdated")
ZEROED = -np.inf  # stands in a table for a sample whose verifier failed


class Terms(TypedDict):
    """.sparring/pick.json."""

    names: list[str]
    left_out: list[str]  # those of them that failed
    tasks: list[str]  # in the order in which the pick takes them
    samples: int
    greedy: bool
    conditions: Conditions
    rounds: int


def read_terms(output: OutputFolder) -> Terms | None:
    if not output.pick.exists():
        return None
    return cast(Terms, read_json(output.pick, *Terms.__annotations__))


def write_terms(output: OutputFolder, terms: Terms) -> None:
    staged = output.own / "pick.next"
    write_json(staged, dict(terms))
    rename_durably(staged, output.pick)


def contest_of(terms: Terms) -> Contest:
    names = [name for name in terms["names"] if name not in terms["left_out"]]
    return Contest(names, len(terms["tasks"]), terms["samples"], terms["greedy"], terms["rounds"])


def replay(output: OutputFolder, terms: Terms) -> Progress:
    index, contest = output.index()["models"], contest_of(terms)

    def stored(name: str, tasks: range, numbers: range) -> Table:
        table = np.full((len(tasks), len(numbers)), np.nan)
        wanted = index.get(name, {}).get("fingerprint", {})
        for row, column in np.ndindex(table.shape):
            folder = output.sample(name, terms["tasks"][tasks[row]], numbers[column])
            record = samples.outcome(folder, wanted)[1]
            if record["cause"] in STILL_TO_DO:
                raise UnfinishedError
            if record["score"] is not None:
                table[row, column] = ZEROED if record["cause"] else record["score"]
        return table

    @functools.cache
    def lowest() -> float:
        """Of the first round. NaN if the verifier failed on all of it."""
        first = first_round(contest)
        found = np.array([stored(name, first.tasks, first.samples) for name in first.names])
        found = found[np.isfinite(found)]
        return float(found.min(initial=0)) if found.size else np.nan

    def scores(name: str, tasks: range, numbers: range) -> Table:
        """On a scale from -1, breaking the reward must not beat a wrong answer."""
        table = stored(name, tasks, numbers)
        if (is_zeroed := table == ZEROED).any():
            table[is_zeroed] = lowest()
        return table

    return follow(race(contest, scores)) if contest.names else Progress([], None, True)


def stored_pick(output: OutputFolder) -> Pick | None:
    """None unless a pick has been run to its end, under today's conditions."""
    if not (terms := read_terms(output)):
        return None
    index = output.index()["models"]
    had = (index.get(name, {}).get("conditions") for name in contest_of(terms).names)
    if any(conditions != terms["conditions"] for conditions in had):
        return None
    rounds, winner, _ = replay(output, terms)
    if not winner:
        return None
    pick: Pick = {
        "name": winner.name,
        "score": winner.score,
        "interval": winner.interval,
        "episodes": sum(step.episodes for step in rounds),
        "contenders": winner.contenders,
        "scored_on": "held_back_tasks" if terms["greedy"] else "fresh_samples",
        "rounds": [
            {"checkpoints": step.names, "tasks": len(step.tasks), "samples": len(step.samples)}
            for step in rounds
        ],
        "left_out": terms["left_out"],
    }
    if winner.unscored:
        pick["unscored"] = winner.unscored
    return pick
