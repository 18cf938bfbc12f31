"""An agent as OpenSpiel's `Policy` and `Bot`."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

import numpy as np
import pyspiel
from open_spiel.python.policy import Policy

from sparring.algorithms.algorithm import Analysis, Question
from sparring.errors import InputError
from sparring.games.entry import GameEntry
from sparring.openspiel.loading import load_spiel

AGENTS_OWN = 0  # as a number of simulations


class SpielNotation:
    """Between OpenSpiel's states and the text that `Analyze` takes, for OpenSpiel's own games."""

    def __init__(self, entry: GameEntry) -> None:
        self.game = self._load(entry)

    def _load(self, entry: GameEntry) -> Any:
        return load_spiel(entry.name)

    def question(self, state: Any) -> Question:
        replay, moves = self.game.new_initial_state(), []
        for action in state.history():
            moves.append(replay.action_to_string(action))
            replay.apply_action(action)
        has_secrets = (
            self.game.get_type().information != pyspiel.GameType.Information.PERFECT_INFORMATION
        )
        # There, simulations would go on play-outs for a value, which a policy does not need.
        return Question("", moves, 1 if has_secrets else AGENTS_OWN)

    def action(self, state: Any, move: str) -> int:
        return int(state.string_to_action(move))


class AgentPolicy(Policy):  # type: ignore[misc]
    """An agent that searches gives its best move all the probability."""

    def __init__(self, entry: GameEntry, analyse: Callable[[Question], Analysis]) -> None:
        self._notation: SpielNotation = resolve_name(entry.spiel_notation)(entry)
        self._analyse = analyse
        super().__init__(self._notation.game, [0, 1])

    def action_probabilities(self, state: Any, player_id: int | None = None) -> dict[int, float]:
        theirs = state.get_game()
        if _identity(theirs) != _identity(self.game):
            raise InputError(f"this agent plays {self.game}, not {theirs}")
        if state.current_player() < 0 or player_id not in (None, state.current_player()):
            return {}
        moves = self._analyse(self._notation.question(state)).moves
        probs = {
            self._notation.action(state, move.move): float(
                move is moves[0] if move.probability is None else move.probability
            )
            for move in moves
        }
        total = sum(probs.values())
        return {action: prob / total for action, prob in probs.items()}


def _identity(game: Any) -> tuple[str, Any]:
    return game.get_type().short_name, game.get_parameters()


class PolicyBot(pyspiel.Bot):  # type: ignore[misc]
    def __init__(self, policy: AgentPolicy, seed: int | None) -> None:
        pyspiel.Bot.__init__(self)
        self.game = policy.game
        self._policy = policy
        self._rng = np.random.default_rng(seed)

    def restart_at(self, state: Any) -> None:
        """Each step reads the whole state, so there is nothing to reset."""

    def provides_policy(self) -> bool:
        return True

    def get_policy(self, state: Any) -> list[tuple[int, float]]:
        return list(self._policy.action_probabilities(state).items())

    def step_with_policy(self, state: Any) -> tuple[list[tuple[int, float]], int]:
        if not (policy := self.get_policy(state)):
            raise InputError("no player is to move in this state")
        actions, probs = zip(*policy, strict=True)
        return policy, int(self._rng.choice(actions, p=probs))

    def step(self, state: Any) -> int:
        return self.step_with_policy(state)[1]
