"""The table. A hand stays here, so that the page is never sent what its player may not see."""

import secrets
import threading
from typing import Any

import numpy as np
from pydantic import Field

from sparring.algorithms.deepcfr.player import HoldemAgent
from sparring.config.section import Section
from sparring.errors import NotFoundError, UnavailableError
from sparring.games.poker.game import Holdem
from sparring.games.poker.open_hand import OpenHand
from sparring.games.poker.opening_chart import opening_charts
from sparring_web.catalog import Catalog
from sparring_web.opponents import Against, Opponents, check_game

KEPT_HANDS = 64


class Seated(Against):
    seat: int = Field(ge=0, le=1)


class Acting(Section):
    hand: str
    action: str = ""  # none, to ask again
    seen: int = 0  # how many of the hand's actions were on the page when this one was chosen


class Table:
    def __init__(self, catalog: Catalog, opponents: Opponents) -> None:
        self._catalog, self._opponents = catalog, opponents
        self._hands: dict[str, OpenHand] = {}
        self._lock = threading.Lock()

    def deal(self, asked: Seated) -> dict[str, Any]:
        (game, agent), name = self._agent(asked), secrets.token_hex(16)
        hand = OpenHand(game.betting, agent, asked.seat, np.random.default_rng())
        with self._lock:
            self._hands = dict([*self._hands.items(), (name, hand)][-KEPT_HANDS:])
        return self.act(Acting(hand=name))

    def act(self, asked: Acting) -> dict[str, Any]:
        with self._lock:
            if not (hand := self._hands.get(asked.hand)):
                raise NotFoundError("The server no longer has it, as after a restart")
            _let_agent_act(hand)
            outdated = bool(asked.action) and asked.seen != len(hand.view()["history"])
            if asked.action and not outdated:
                hand.act(asked.action)
                _let_agent_act(hand)
            return hand.view() | {"hand": asked.hand, "outdated": outdated}

    def chart(self, asked: Against) -> dict[str, Any]:
        game, agent = self._agent(asked)
        table = game.betting.table
        about = {"big_blind": table.big_blind, "first": table.first_to_act[0].replace("_", " ")}
        return about | {"spots": opening_charts(game.betting, agent)}

    def _agent(self, asked: Against) -> tuple[Holdem, HoldemAgent]:
        check_game(folder := self._catalog.run(asked.run), "holdem")
        game = folder.stored()[1].game_entry().holdem()
        predictor = self._opponents.predictor(folder, asked.opponent)
        return game, HoldemAgent(game, predictor, np.random.default_rng())


def _let_agent_act(hand: OpenHand) -> None:
    try:
        hand.let_agent_act()
    except UnavailableError:
        raise UnavailableError("The live weights do not answer; the run may have stopped") from None
