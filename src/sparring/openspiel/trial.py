"""A few random games of newly written rules, to name the usual mistakes before anything trains."""

import math
import random
import traceback
from typing import Any

from sparring.errors import InputError

GAMES, MOST_PLIES = 20, 2000


def check_rules(game: Any) -> None:
    """The game must be turn-based."""
    if not hasattr(game, "make_py_observer"):
        raise InputError(f"{game} has no make_py_observer, so a network cannot see it")
    rng = random.Random(0)
    for _ in range(GAMES):
        actions: list[int] = []
        try:
            flaw = _play(game, rng, actions)
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            flaw = f"it raises {error!r:.200} at {place.filename}:{place.lineno}"
        if flaw:
            raise InputError(f"the rules of {game} fail after the actions {actions!s:.200}: {flaw}")


def _play(game: Any, rng: random.Random, actions: list[int]) -> str | None:
    state, kind, count = game.new_initial_state(), game.get_type(), game.num_distinct_actions()
    while not state.is_terminal():
        if len(actions) == MOST_PLIES:
            return None
        if state.is_chance_node():
            choices, probs = zip(*state.chance_outcomes(), strict=True)
            if not math.isclose(sum(probs), 1, abs_tol=1e-6):
                return f"the chances sum to {sum(probs):g}, not 1"
        else:
            if not (choices := state.legal_actions()):
                return "there is no legal action, yet the game is not over"
            if not 0 <= min(choices) <= max(choices) < count:
                return f"actions must be from 0 to {count - 1}, as num_distinct_actions says"
            if kind.provides_information_state_tensor:
                state.information_state_tensor()
            if kind.provides_observation_tensor:
                state.observation_tensor()
        actions.append(rng.choice(choices))
        state.apply_action(actions[-1])
    returns = state.returns()
    if not math.isclose(sum(returns), 0, abs_tol=1e-6):
        return f"the returns {list(returns)} do not sum to 0"
    return None
