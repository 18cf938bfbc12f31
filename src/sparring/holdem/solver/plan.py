"""What a solve will take, and whether it fits."""

from typing import NamedTuple

import numpy as np

from sparring.errors import InputError
from sparring.holdem.solver.solver import Game
from sparring.holdem.solver.street import table_starts
from sparring.kernels.lanes import LANES
from sparring.runtime.machine import memory_left

TABLES = 2
# Rough figures. The cost of a cell is that on one core of an EPYC server.
SECONDS_A_CELL = 3e-9
ITERATIONS_TO_ONE_PERCENT = {1: 50, 2: 70, 3: 90}  # by the number of streets
CONVERGENCE = 1.6  # the exploitability falls as iterations to the minus this


class Plan(NamedTuple):
    bits: int
    threads: int
    table_bytes: int  # which is also the size of its file
    memory_bytes: int
    seconds: float

    def __str__(self) -> str:
        threads = "1 thread" if self.threads == 1 else f"{self.threads} threads"
        return (
            f"{size_text(self.memory_bytes)} of memory at {self.bits} bits, "
            f"and roughly {_time_text(self.seconds)} on {threads}"
        )


def size_text(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{max(count / 1e6, 1):,.0f} MB"


def usual_iterations(game: Game, target: float) -> float:
    return float(
        ITERATIONS_TO_ONE_PERCENT[len(game.subgame)] * (0.01 / target) ** (1 / CONVERGENCE)
    )


def plan_for(game: Game, iterations: float, bits: int, threads: int) -> Plan:
    streets = [*zip(game.subgame, game.runouts.streets, strict=True)]
    branches = len(streets[1][1].chances) if len(streets) > 1 else 1
    threads = min(threads, branches)
    cells = LANES * sum(int(table_starts(*street)[-1]) for street in streets)
    width = streets[0][1].twins.shape[2]
    rows = [len(tree.states) + 2 * len(tree.layout.leaves) for tree in game.subgame]
    rows_in_all = rows[0] + threads * sum(rows[1:]) + branches * len(game.subgame[0].layout.leaves)
    table_bytes = TABLES * cells * bits // 8
    memory_bytes = table_bytes + np.dtype(np.float32).itemsize * width * rows_in_all
    seconds = SECONDS_A_CELL * cells * iterations / threads
    return Plan(bits, threads, table_bytes, memory_bytes, seconds)


def first_that_fits(plans: list[Plan], share: float) -> Plan:
    """Within that share of the memory that is left."""
    limit = share * memory_left()
    for plan in plans:
        if plan.memory_bytes <= limit:
            return plan
    halved = "16 bits, " if plans[-1].bits > 16 else ""
    raise InputError(
        f"this tree needs {size_text(plans[-1].memory_bytes)} at {plans[-1].bits} bits, and the "
        f"limit here is {size_text(limit)}; use {halved}fewer sizes, an all-in threshold, "
        "narrower ranges or a shorter stack"
    )


def _time_text(seconds: float) -> str:
    for unit, length in (("hours", 3600), ("minutes", 60), ("seconds", 1)):
        if seconds >= 1.5 * length:
            return f"{float(f'{seconds / length:.2g}'):,.0f} {unit}"
    return "a second"
