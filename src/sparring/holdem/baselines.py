"""Hold'em opponents that need no training."""

from collections.abc import Mapping

import numpy as np

from sparring.holdem.cards.equity import rough_equities
from sparring.holdem.entry import holdem_of
from sparring.holdem.player import Options, StrategyPlayer
from sparring.holdem.rules.betting import ACTOR, CALL, FOLD, ILLEGAL, PUT, Betting, owed, top
from sparring.holdem.rules.translation import Translations
from sparring.kernels.arrays import Array, Ints
from sparring.players.seat import Seat

EQUITY_SAMPLES = 600
BET, RAISE, BET_POTS = 0.58, 0.7, 0.75
DOUBT_A_RAISE, MOST_DOUBTED_POTS = 0.5, 2.0
RAISE_COUNTS = 2**8  # a memory holds each seat's raises, as digits of this base


def _only(actions: Array) -> Options:
    return Options(actions.astype(np.int32)[:, None], np.ones((len(actions), 1)))


class AlwaysCall:
    def __init__(self, betting: Betting) -> None:
        self._betting = betting

    def card_features(self, visible_cards: Array) -> Array:
        return visible_cards

    def translate(self, memories: Ints, states: Ints, actions: Ints) -> Translations:
        return Translations.certain(memories)

    def options(self, memories: Ints, states: Ints, features: Array) -> Options:
        return _only(np.full(len(states), CALL))


class AlwaysFold(AlwaysCall):
    def options(self, memories: Ints, states: Ints, features: Array) -> Options:
        return _only(np.where(owed(states) > 0, FOLD, CALL))


class Random(AlwaysCall):
    """Any of fold, call, the table's bet sizes and all-in."""

    def options(self, memories: Ints, states: Ints, features: Array) -> Options:
        choices = self._betting.choices(states)
        legal = choices != ILLEGAL
        return Options(np.where(legal, choices, CALL), legal / legal.sum(axis=1, keepdims=True))


class Equity(AlwaysCall):
    """Bets good hands, and calls when the pot odds allow. It never bluffs.

    An opponent who raises holds better than a random hand, so the equity is raised to a power
    that grows with the bet faced and with that opponent's earlier raises.
    """

    def card_features(self, visible_cards: Array) -> Array:
        return rough_equities(visible_cards, EQUITY_SAMPLES)

    def translate(self, memories: Ints, states: Ints, actions: Ints) -> Translations:
        digit = RAISE_COUNTS ** states[:, ACTOR]
        room = memories // digit % RAISE_COUNTS < RAISE_COUNTS - 1
        counted = memories + digit * ((actions > CALL) & room)
        return Translations.certain(counted.astype(np.int32))

    def options(self, memories: Ints, states: Ints, features: Array) -> Options:
        betting, rows = self._betting, np.arange(len(states))
        mine, stakes = states[rows, PUT + states[:, ACTOR]], betting.stakes(states)
        price = stakes - mine
        raised = (price > 0) & (top(states) > betting.table.big_blind)
        earlier = memories // RAISE_COUNTS ** (1 - states[:, ACTOR]) % RAISE_COUNTS - raised
        doubt = raised * np.minimum(price / (2 * mine), MOST_DOUBTED_POTS) + DOUBT_A_RAISE * earlier
        equities = features ** (1 + doubt)
        passive = np.where(equities >= price / (2 * stakes), CALL, FOLD)
        bets = betting.raises(states, np.array([BET_POTS]))[:, 0]
        return _only(np.where(equities >= np.where(raised, RAISE, BET), bets, passive))


STRATEGIES = {
    "random": Random,
    "always-call": AlwaysCall,
    "always-fold": AlwaysFold,
    "equity": Equity,
}


def start_baseline(name: str, options: Mapping[str, int], seat: Seat) -> StrategyPlayer:
    betting = holdem_of(seat.game).betting
    return StrategyPlayer(betting, STRATEGIES[name](betting))
