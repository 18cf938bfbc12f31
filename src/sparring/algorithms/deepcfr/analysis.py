"""`Analyze`: the average policy in a hand that somebody typed."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from sparring.algorithms.deepcfr.player import AveragePolicy, HoldemAgent
from sparring.core.algorithm import Analysis, Question, RankedMove
from sparring.core.arrays import Ints
from sparring.core.predictor import Predictor, predict_rows
from sparring.errors import InputError, quoted
from sparring.evaluation.small_games import play_out
from sparring.games.game import MAX_HISTORY
from sparring.games.openspiel.hidden import SpielDeals, SpielGame
from sparring.games.poker.betting import FOLDED, GOING, ILLEGAL, STATUS, STREET
from sparring.games.poker.cards import (
    BOARD_SIZES,
    STREETS,
    format_cards,
    parse_cards,
    visible_cards_of,
)
from sparring.games.poker.encoding import CARD_MODEL
from sparring.games.poker.game import Holdem
from sparring.games.poker.notation import format_action, parse_action
from sparring.games.poker.translation import translate_actions

MOST_TRANSLATIONS = 32


def analyse_holdem(game: Holdem, predictor: Predictor, question: Question) -> Analysis:
    """Averages over the ways that the agent may read the bets, so the answer is always the same."""
    if question.fen:
        raise InputError("hold'em takes no FEN; give hole, board and moves")
    state, translations = _follow(game, question)
    if state[0, STATUS] != GOING:
        return Analysis([], None, "fold" if state[0, STATUS] == FOLDED else "showdown")
    visible = _visible_cards(question, int(state[0, STREET]))
    agent, nodes = HoldemAgent(game, predictor, np.random.default_rng(0)), _nodes(translations)
    views = agent.card_features(visible).repeat(len(nodes), axis=0)
    actions, probs = agent.options(nodes, state.repeat(len(nodes), axis=0), views)
    probs = probs * np.array([*translations.values()])[:, None] / sum(translations.values())
    open_to_it = np.unique(actions[game.tree.actions[nodes] != ILLEGAL]).tolist()
    policy = {format_action(state, a): probs[actions == a].sum() for a in open_to_it}
    equity = predict_rows(predictor, CARD_MODEL, visible)["equities"][0]
    return Analysis(_ranked(policy), 2 * float(equity) - 1, "")


def _follow(game: Holdem, question: Question) -> tuple[Ints, Mapping[int, float]]:
    """The real state, and the chance of each node that it may be read as."""
    if len(question.moves) > MAX_HISTORY:
        raise InputError(f"{len(question.moves)} moves are over the limit of {MAX_HISTORY}")
    state, translations = game.betting.begin(1), {0: 1.0}
    for number, text in enumerate(question.moves, start=1):
        try:
            action = parse_action(game.betting, state, text)
        except InputError as error:
            raise InputError(f"move {number}: {error}") from None
        states, actions = (a.repeat(len(translations), axis=0) for a in (state, action))
        read = translate_actions(game.betting, game.tree, _nodes(translations), states, actions)
        following: Any = Counter()
        for weight, smaller, larger, chance in zip(translations.values(), *read, strict=True):
            following[int(smaller)] += weight * chance
            following[int(larger)] += weight * (1 - chance)
        likeliest = (+following).most_common(MOST_TRANSLATIONS)
        translations = {node: weight / likeliest[0][1] for node, weight in likeliest}
        state = game.betting.after(state, action)
    return state, translations


def _nodes(translations: Mapping[int, float]) -> Ints:
    return np.array([*translations], np.int32)


def _visible_cards(question: Question, street: int) -> Any:
    hole, board = parse_cards(question.hole), parse_cards(question.board)
    if len(hole) != 2:
        raise InputError('hole must be the two cards of the player to act, as in "AsKd"')
    if len(board) != BOARD_SIZES[street]:
        raise InputError(
            f"these moves lead to the {STREETS[street]}, where the board has "
            f"{BOARD_SIZES[street]} cards, not {len(board)}"
        )
    if twice := [card for card in (*hole, *board) if [*hole, *board].count(card) > 1]:
        raise InputError(f"a card is there twice: {format_cards(np.array(twice[:1]))}")
    return visible_cards_of(np.array([hole]), np.array([[*board, *[0] * (5 - len(board))]]), street)


def analyse_spiel(game: SpielGame, predictor: Predictor, question: Question) -> Analysis:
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
    if state.is_terminal():
        return Analysis([], None, "the_rules")
    if state.is_chance_node():
        raise InputError(f"chance moves next, so add what it deals; {_choices(_names(state))}")
    rng, policy = np.random.default_rng(0), AveragePolicy(predictor)
    deals = SpielDeals(game.new_tree(state), question.simulations, rng)
    here = deals.observe(np.zeros(1, np.int32), np.zeros(1, np.int32))
    probs = policy(here.observations, here.legal)[0]
    value = play_out(deals, [policy, policy], rng).mean() * (1 - 2 * state.current_player())
    return Analysis(_ranked({n: probs[a] for n, a in _names(state).items()}), float(value), "")


def _names(state: Any) -> dict[str, int]:
    return {state.action_to_string(action): action for action in state.legal_actions()}


def _choices(legal: Mapping[str, int]) -> str:
    listed = ", ".join(f"{action} ({name})" for name, action in list(legal.items())[:20])
    return f"choose from {listed}" if legal else "the game is over"


def _ranked(policy: Mapping[str, float]) -> list[RankedMove]:
    order = sorted(policy, key=lambda move: -policy[move])
    return [RankedMove(move, probability=float(policy[move])) for move in order]
