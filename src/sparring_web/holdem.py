"""The API of the hold'em table. Hands stay on the server, which hides the agent's cards."""

import secrets
import threading
from typing import NamedTuple, TypedDict

import numpy as np
from pydantic import Field

from sparring.config.section import Section
from sparring.errors import NotFoundError, UnavailableError
from sparring.games.player import MatchKind
from sparring.holdem.open_hand import HandView, OpenHand
from sparring.holdem.opening_chart import OpeningChart, opening_charts
from sparring.holdem.player import StrategyPlayer, values_of
from sparring.holdem.search.player import searching
from sparring.holdem.search.streets import best_search
from sparring_web.catalog import Catalog
from sparring_web.opponents import OpponentRequest, Opponents, check_game

KEPT_HANDS = 64


class DealRequest(OpponentRequest):
    seat: int = Field(ge=0, le=1)


class ActRequest(Section):
    hand: str
    action: str = ""  # none, to ask again
    seen: int = 0  # how many of the hand's actions were on the page when this one was chosen


class HandReply(HandView):
    hand: str  # its id
    outdated: bool  # the action was chosen on an older view, and so was not played


class ChartReply(TypedDict):
    big_blind: int
    first: str  # the blind that acts first
    spots: list[OpeningChart]


class _Table(NamedTuple):
    hand: OpenHand
    lock: threading.Lock  # its own, since the agent may think for seconds


class HoldemApi:
    def __init__(self, catalog: Catalog, opponents: Opponents) -> None:
        self._catalog, self._opponents = catalog, opponents
        self._tables: dict[str, _Table] = {}
        self._lock = threading.Lock()

    def deal(self, request: DealRequest) -> HandReply:
        name, rng = secrets.token_hex(16), np.random.default_rng()
        blueprint = self._player(request)
        agent = searching(blueprint, best_search(values_of(blueprint.strategy)))
        hand = OpenHand(agent.betting, agent.strategy, request.seat, rng)
        table = _Table(hand, threading.Lock())
        with self._lock:
            self._tables = dict([*self._tables.items(), (name, table)][-KEPT_HANDS:])
        return self.act(ActRequest(hand=name))

    def act(self, request: ActRequest) -> HandReply:
        if not (table := self._tables.get(request.hand)):
            raise NotFoundError("The server no longer has it, as after a restart")
        hand = table.hand
        with table.lock:
            _let_agent_act(hand)
            outdated = bool(request.action) and request.seen != len(hand.view()["history"])
            if request.action and not outdated:
                hand.act(request.action)
                _let_agent_act(hand)
            return {**hand.view(), "hand": request.hand, "outdated": outdated}

    def chart(self, request: OpponentRequest) -> ChartReply:
        agent = self._player(request)
        table = agent.betting.table
        return {
            "big_blind": table.big_blind,
            "first": table.first_to_act[0].replace("_", " "),
            "spots": opening_charts(agent.betting, agent.strategy),
        }

    def _player(self, request: OpponentRequest) -> StrategyPlayer:
        folder = self._catalog.run(request.run)
        check_game(folder, "holdem")
        predictor = self._opponents.predictor(folder, request.opponent)
        algorithm = folder.stored()[1].build_algorithm()
        player = algorithm.player(MatchKind.HOLDEM, predictor, 1)
        assert isinstance(player, StrategyPlayer)
        return player


def _let_agent_act(hand: OpenHand) -> None:
    try:
        hand.let_agent_act()
    except UnavailableError:
        raise UnavailableError("The live weights do not answer; the run may have stopped") from None
