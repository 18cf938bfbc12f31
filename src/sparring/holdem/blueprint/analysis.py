"""The average policy in a hold'em hand that somebody typed.

An off-tree bet is translated to one of two sizes at random. These answers average over that,
so they are the same at each call.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sparring.algorithms.algorithm import Analysis, Question, RangeStrategy
from sparring.algorithms.average_policy import ranked
from sparring.errors import InputError
from sparring.holdem.blueprint.agent import HoldemAgent
from sparring.holdem.blueprint.encoding import CARD_MODEL, observations_of, views_of
from sparring.holdem.blueprint.game import Holdem
from sparring.holdem.cards.deck import (
    BOARD_SIZES,
    HOLES,
    STREETS,
    check_distinct,
    format_cards,
    parse_cards,
    visible_cards_of,
)
from sparring.holdem.rules.betting import FOLDED, GOING, ILLEGAL, STATUS, STREET
from sparring.holdem.rules.notation import format_action, parse_actions
from sparring.holdem.rules.translation import translate_actions
from sparring.kernels.arrays import Array, Ints
from sparring.runtime.predictor import Predictor, predict_rows

MOST_TRANSLATIONS = 32


def analyse_hand(game: Holdem, predictor: Predictor, question: Question) -> Analysis:
    state, translations = _follow(game, question)
    if state[0, STATUS] != GOING:
        return Analysis([], None, "fold" if state[0, STATUS] == FOLDED else "showdown")
    cards = _visible_cards(question, state)
    actions, probs = _policy(game, predictor, state, translations, cards)
    equity = predict_rows(predictor, CARD_MODEL, cards)["equities"][0]
    moves = ranked(dict(zip(actions, probs[0], strict=True)))
    return Analysis(moves, None, "", equity=float(equity))


def analyse_range(game: Holdem, predictor: Predictor, question: Question) -> RangeStrategy:
    state, translations = _follow(game, question)
    _check_going(state)
    board, street = _board(question, state)[0], state[0, STREET]
    possible = ~np.isin(HOLES, board[: BOARD_SIZES[street]]).any(axis=1)
    cards = visible_cards_of(HOLES[possible], board, street)
    actions, probs = _policy(game, predictor, state, translations, cards)
    probabilities = np.zeros((len(HOLES), len(actions)))
    probabilities[possible] = probs
    return RangeStrategy(actions, [format_cards(hole) for hole in HOLES], probabilities)


def observe_hand(
    game: Holdem, predictor: Predictor, question: Question
) -> tuple[Array, dict[str, int]]:
    """The observation [1, size] of the player to act, and the place of each of its actions."""
    state, translations = _follow(game, question)
    _check_going(state)
    nodes = _nodes(translations)
    if len(nodes) > 1 or not np.array_equal(game.tree.states[nodes], state):
        raise InputError(
            "the network sees only the table's own bet sizes, and these moves have another; "
            "`analyze` takes any size"
        )
    actions = enumerate(game.tree.actions[nodes[0]].tolist())
    columns = {format_action(state, action): n for n, action in actions if action != ILLEGAL}
    return observations_of(nodes, views_of(_visible_cards(question, state), predictor)), columns


def _check_going(state: Ints) -> None:
    if state[0, STATUS] != GOING:
        raise InputError("the betting is over after these moves, so nobody is to act")


def _visible_cards(question: Question, state: Ints) -> Array:
    hole = parse_cards(question.hole)
    if len(hole) != 2:
        raise InputError('hole must be the two cards of the player to act, as in "AsKd"')
    return visible_cards_of(np.array([hole]), _board(question, state, hole), state[0, STREET])


def _policy(
    game: Holdem, predictor: Predictor, state: Ints, translations: Mapping[int, float], cards: Array
) -> tuple[list[str], Array]:
    """The A actions that it chooses from, smallest first, and their probabilities [H, A] with
    each of H sets of visible cards."""
    agent, nodes = HoldemAgent(game, predictor), _nodes(translations)
    features = np.tile(agent.card_features(cards), (len(nodes), 1))
    options = agent.options(nodes.repeat(len(cards)), state.repeat(len(features), 0), features)
    amounts = options.actions[:: len(cards)]  # [nodes, choices]; the cards do not change them
    actions = np.unique(amounts[game.tree.actions[nodes] != ILLEGAL])
    chances = np.array([*translations.values()]) / sum(translations.values())
    probs = options.probs.reshape(len(nodes), len(cards), -1)
    mixed = np.einsum("n,nhc,nca->ha", chances, probs, amounts[..., None] == actions, optimize=True)
    return [format_action(state, action) for action in actions.tolist()], mixed


def _follow(game: Holdem, question: Question) -> tuple[Ints, Mapping[int, float]]:
    """The real state, and the chance of each node that it may be translated to."""
    if question.fen:
        raise InputError("hold'em takes no FEN; give hole, board and moves")
    state, translations = game.betting.begin(1), {0: 1.0}
    for action in np.array(parse_actions(game.betting, question.moves)[0], np.int32)[:, None]:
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


def _board(question: Question, state: Ints, hole: Sequence[int] = ()) -> Array:
    """[1, 5], with zeros for the cards to come."""
    board, street = parse_cards(question.board), int(state[0, STREET])
    if len(board) != BOARD_SIZES[street]:
        raise InputError(
            f"these moves lead to the {STREETS[street]}, where the board has "
            f"{BOARD_SIZES[street]} cards, not {len(board)}"
        )
    check_distinct([*hole, *board])
    return np.array([[*board, *[0] * (5 - len(board))]])
