"""`Analyze` in an OpenSpiel game: the average policy after actions that somebody typed."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sparring.algorithms.algorithm import Analysis, Question
from sparring.algorithms.average_policy import AveragePolicy, ranked
from sparring.errors import InputError, quoted
from sparring.games.game import MAX_HISTORY
from sparring.games.player import NewGames, seat_sign
from sparring.kernels.arrays import Array
from sparring.openspiel.hidden import SpielDeals, SpielGame
from sparring.openspiel.player import PolicyPlayer, play_out
from sparring.runtime.predictor import Predictor


def analyse_spiel(game: SpielGame, predictor: Predictor, question: Question) -> Analysis:
    state = _state_after(game, question)
    if state.is_terminal():
        return Analysis([], None, "the_rules")
    rng, policy = np.random.default_rng(0), AveragePolicy(predictor)
    deals = SpielDeals(game.new_tree(state), question.simulations, rng)
    here = deals.observe(np.zeros(1, np.int32), np.zeros(1, np.int32))
    probs = policy(here.observations, here.legal)[0]
    player = PolicyPlayer(policy)
    player.restart(NewGames.drawn(question.simulations, rng))
    value = play_out(deals, [player, player]).mean() * seat_sign(state.current_player())
    return Analysis(ranked({n: probs[a] for n, a in _names(state).items()}), float(value), "")


def observe_spiel(game: SpielGame, question: Question) -> tuple[Array, dict[str, int]]:
    """The observation [1, size] of the player to move, and its actions by name."""
    state = _state_after(game, question)
    if state.is_terminal():
        raise InputError("the game is over after these moves, so nobody is to move")
    return np.array([game.encoding.observe(state)], game.encoding.observation_dtype), _names(state)


def _state_after(game: SpielGame, question: Question) -> Any:
    if question.fen or question.hole or question.board:
        raise InputError(f"{game.name} takes only moves: every action from its start, deals too")
    if len(question.moves) > MAX_HISTORY:
        raise InputError(f"{len(question.moves)} moves are over the limit of {MAX_HISTORY}")
    state = game.spiel.new_initial_state()
    for number, text in enumerate(question.moves, start=1):
        legal = _names(state)
        by_id = {str(action): action for action in legal.values()}
        if (action := (by_id | legal).get(text.strip())) is None:
            raise InputError(f"move {number}: {quoted(text)} is not legal; {_choices(legal)}")
        state.apply_action(action)
    if state.is_chance_node():
        raise InputError(f"chance moves next, so add what it deals; {_choices(_names(state))}")
    return state


def _names(state: Any) -> dict[str, int]:
    return {state.action_to_string(action): action for action in state.legal_actions()}


def _choices(legal: Mapping[str, int]) -> str:
    listed = ", ".join(f"{action} ({name})" for name, action in list(legal.items())[:20])
    return f"choose from {listed}" if legal else "the game is over"
