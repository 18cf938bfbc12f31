"""The API of the page's solver. It keeps one spot, so a new one stops and replaces the last."""

import contextlib
import secrets
import threading
from concurrent.futures import Future
from typing import Any

import numpy as np
from pydantic import Field

from sparring.config.section import Section
from sparring.errors import InputError, NotFoundError, StoppedError
from sparring.holdem.cards.deck import RANKS, SUITS, format_cards
from sparring.holdem.cards.range_notation import parse_range
from sparring.holdem.cards.ranges import facing, possible_holes
from sparring.holdem.rules.betting import CALL, owed, top
from sparring.holdem.rules.notation import parse_chips
from sparring.holdem.solver.lines import Lines, Place
from sparring.holdem.solver.solution import Solution
from sparring.holdem.solver.spot import SERVER_BYTES, Spot, SpotSolver
from sparring.kernels.arrays import Array


class SpotRequest(Section):
    board: str
    pot: str  # as it was typed
    stack: str
    bets: str
    raises: str
    ranges: list[str] = Field(min_length=2, max_length=2)
    percent: str  # of the pot, to reach

    def spot(self) -> Spot:
        pot, stack = parse_chips("pot", self.pot), parse_chips("stack", self.stack)
        target = parse_chips("the target", self.percent.removesuffix("%")) / 100
        return Spot(self.board, pot, stack, self.bets, self.raises, self.ranges, target)


class ShowRequest(Section):
    id: str
    moves: list[str] = Field([], max_length=2000)


class _Solve:
    def __init__(self, spot: Spot) -> None:
        self.id, self.share, self.stopped = secrets.token_hex(16), 0.0, False
        self.solver, self.solution = SpotSolver(spot, SERVER_BYTES), Future[Solution]()
        self.rivers = _possible_rivers(spot, self.solver.lines.board)
        threading.Thread(target=self._run, daemon=True).start()

    def playable(self, moves: list[str]) -> list[str]:
        """Up to the first that this spot does not have, as in the address of an earlier spot."""
        for count in range(len(moves)):
            try:
                river = self.solver.lines.follow(moves[: count + 1])[-1].river
            except InputError:
                return moves[:count]
            if river is not None and river not in self.rivers:
                return moves[:count]
        return moves

    def _run(self) -> None:
        try:
            self.solution.set_result(self.solver.solve(self._on_progress))
        except Exception as error:  # for the next call to raise
            self.solution.set_exception(error)

    def _on_progress(self, share: float) -> None:
        if self.stopped:
            raise StoppedError("the solve was stopped")
        self.share = share


class SolverApi:
    def __init__(self) -> None:
        self._solve: _Solve | None = None
        self._lock = threading.Lock()

    def start(self, request: SpotRequest) -> dict[str, str]:
        with self._lock:
            solve = _Solve(request.spot())
            if self._solve:
                self._solve.stopped = True
            self._solve = solve
        return {"id": solve.id}

    def stop(self, request: ShowRequest) -> dict[str, str]:
        with contextlib.suppress(NotFoundError):
            self._find(request.id).stopped = True
        return {}

    def show(self, request: ShowRequest) -> dict[str, Any]:
        solve = self._find(request.id)
        if not solve.solution.done():
            return {"progress": solve.share}
        solution, lines = solve.solution.result(), solve.solver.lines
        moves = solve.playable(request.moves)
        path = lines.follow(moves)
        awaits = path[-1].awaits()
        place = {
            "awaits": awaits,
            "board": format_cards(lines.board_at(path[-1])),
            "line": [_step(lines, path[: n + 2], move) for n, move in enumerate(moves)],
            "rivers": [format_cards(np.array([card])) for card in solve.rivers],
        }
        if awaits != "action":
            return solution.to_dict() | place | {"strategy": None}
        found = solution.to_dict(moves)
        all_in = found["strategy"]["actions"][-1]
        return found | place | {"labels": _labels(lines, path), "all_in": all_in}

    def _find(self, name: str) -> _Solve:
        solve = self._solve
        if not solve or solve.id != name or solve.stopped:
            raise NotFoundError("The server has another spot now, or has restarted; solve it again")
        return solve


def _possible_rivers(spot: Spot, board: Array) -> list[int]:
    """The cards that leave each player a hole, with no card shared."""
    first, second = (parse_range(text) > 0 for text in spot.ranges)
    rivers = []
    for card in np.setdiff1d(np.arange(len(RANKS) * len(SUITS)), board).tolist():
        possible = possible_holes(np.append(board, card)) > 0
        if (first & possible) @ facing(second & possible):
            rivers.append(card)
    return rivers


def _step(lines: Lines, path: list[Place], move: str) -> dict[str, str]:
    """The move that led to the path's last place. A card has no label."""
    before, after = path[-2:]
    if before.awaits() == "card":
        return {"move": format_cards(np.array([after.river])), "label": ""}
    choice = after.node - before.tree.children(before.node).start
    return {"move": move, "label": _labels(lines, path[:-1])[choice]}


def _labels(lines: Lines, path: list[Place]) -> list[str]:
    """As people say them, counting only this street's chips."""
    tree, node, _ = path[-1]
    root = next(place.node for place in path if place.tree is tree)
    earlier, is_bet = int(top(tree.states[[root]])[0]), not owed(tree.states[[node]])[0]
    passive, verb = (["check"], "bet") if is_bet else (["fold", "call"], "raise to")
    actions = tree.actions[tree.children(node)].tolist()
    raises = [lines.chips(action - earlier) for action in actions if action > CALL]
    if not raises:
        return passive
    return [*passive, *(f"{verb} {chips:,}" for chips in raises[:-1]), "all in"]
