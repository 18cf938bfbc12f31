"""When a solve next measures its exploitability, how far it has come, and when it is done."""

import math

from sparring.holdem.solver.plan import CONVERGENCE

MAX_ITERATIONS = 50_000
LEAST_BETWEEN_CHECKS = 4  # iterations; a check costs most of one
LEAST_FOR_A_STALL, LEAST_GAIN = 1000, 0.9


class Convergence:
    def __init__(self, goal: float, first: int, expected: float) -> None:
        """`goal` is in chips. The others count iterations: those done before, and all in all."""
        self._goal, self._first = goal, first
        self._expected = max(expected, first + 1)
        self._share = 0.0
        self._checks: list[tuple[int, float]] = []
        self.next_check = first + max(LEAST_BETWEEN_CHECKS, round((self._expected - first) / 8))

    def share(self, iterations: int) -> float:
        done = (iterations - self._first) / (self._expected - self._first)
        self._share = max(self._share, min(done, 0.99))
        return self._share

    def is_done(self, iterations: int, exploitability: float) -> bool:
        """Takes a check's result."""
        self._checks.append((iterations, exploitability))
        if exploitability <= self._goal or iterations >= MAX_ITERATIONS or self._has_stalled():
            return True
        self._expected = iterations * (exploitability / self._goal) ** (1 / CONVERGENCE) + 1
        wait = min(0.4 * (self._expected - iterations), iterations)
        wait = max(wait, LEAST_BETWEEN_CHECKS, iterations / 40)
        self.next_check = min(iterations + math.ceil(wait), MAX_ITERATIONS)
        return False

    def _has_stalled(self) -> bool:
        """As rounding makes it in the end: the last three quarters have gained next to nothing."""
        iterations = self._checks[-1][0]
        early = [left for count, left in self._checks if 4 * count <= iterations]
        best = min(left for _, left in self._checks)
        return iterations >= LEAST_FOR_A_STALL and bool(early) and best > LEAST_GAIN * min(early)
