"""One hand between a person and a player, and what the person may know of it."""

from typing import NotRequired, TypedDict

import numpy as np

from sparring.games.player import seat_sign
from sparring.holdem.cards.deck import (
    BOARD_SIZES,
    CATEGORIES,
    CATEGORY_SHIFT,
    RIVER,
    STREETS,
    format_cards,
    holes_at,
    mask_of,
    shuffled_deals,
    strength,
    visible_cards_of,
)
from sparring.holdem.player import HoldemStrategy
from sparring.holdem.rules.betting import (
    ACTOR,
    CALL,
    GOING,
    ILLEGAL,
    PUT,
    SHOWDOWN,
    STATUS,
    STREET,
    Betting,
    owed,
    top,
)
from sparring.holdem.rules.notation import format_action, parse_action
from sparring.kernels.arrays import Array, Ints, pick


class PastAction(TypedDict):
    street: str
    who: str  # "you" or "agent"
    action: str  # as "call" or "raise to 300", counting only this street's chips


class SeatView(TypedDict):
    blind: str
    put: int  # chips put in over the whole hand
    stack: int
    cards: str | None  # None while they are face down
    holds: str | None  # the hand's category, at a showdown


class Choices(TypedDict):
    """The person's options. Amounts other than `to_call` are totals for the whole hand."""

    to_call: int
    top: int  # the most that either seat has put in
    raises: list[int] | None  # the smallest and the largest, if a raise is legal


class HandView(TypedDict):
    big_blind: int
    street: str
    board: str
    earlier_streets: int  # what each seat put in on them
    history: list[PastAction]
    you: SeatView
    agent: SeatView
    turn: NotRequired[Choices | None]  # while the hand goes on; None if the agent is to act
    won: NotRequired[int]  # by the person, once it is over


class OpenHand:
    def __init__(
        self, betting: Betting, agent: HoldemStrategy, seat: int, rng: np.random.Generator
    ) -> None:
        """`seat` is the person's."""
        self._betting, self._agent, self._seat, self._rng = betting, agent, seat, rng
        self._deal, self._state = shuffled_deals(1, rng), betting.begin(1)
        self._memory = np.zeros(1, np.int32)
        self._earlier_streets = 0  # what each seat put in on them
        self._history: list[PastAction] = []

    def act(self, text: str) -> None:
        self.let_agent_act()
        self._apply(parse_action(self._betting, self._state, text))

    def let_agent_act(self) -> None:
        """Until it is the person's turn. It can be called again if the agent fails."""
        while self._state[0, STATUS] == GOING and self._state[0, ACTOR] != self._seat:
            feature = self._agent.card_features(
                self._visible_cards(1 - self._seat, self._state[0, STREET])
            )
            options = self._agent.options(self._memory, self._state, feature)
            self._apply(options.actions[:, pick(options.probs, self._rng.random(1))[0]])

    def view(self) -> HandView:
        """The agent's cards only after a showdown, and no card that is yet to come."""
        state, seat = self._state, self._seat
        going, shown = state[0, STATUS] == GOING, state[0, STATUS] == SHOWDOWN
        street = RIVER if shown else int(state[0, STREET])
        view: HandView = {
            "big_blind": self._betting.table.big_blind,
            "street": STREETS[street],
            "board": format_cards(self._deal[0, 4 : 4 + BOARD_SIZES[street]]),
            "earlier_streets": self._earlier_streets,
            "history": list(self._history),
            "you": self._seat_view(seat, face_up=True, shown=shown),
            "agent": self._seat_view(1 - seat, face_up=shown, shown=shown),
        }
        if not going:
            first, second = (self._strength(number) for number in (0, 1))
            chips = self._betting.winnings(state, np.array([(np.sign(first - second) + 1) / 2]))
            won = int(chips[0]) * seat_sign(seat)
            for player, gain in ((view["you"], won), (view["agent"], -won)):
                player["stack"] += player["put"] + gain
            view["won"] = won
            return view
        least, most = (int(bound[0]) for bound in self._betting.raise_ranges(state))
        raises = None if most == ILLEGAL else [least, most]
        to_call = min(int(owed(state)[0]), view["you"]["stack"])
        turn = Choices(to_call=to_call, top=int(top(state)[0]), raises=raises)
        view["turn"] = turn if state[0, ACTOR] == seat else None
        return view

    def _apply(self, action: Ints) -> None:
        state = self._state
        translations = self._agent.translate(self._memory, state, action)
        self._memory = translations.sampled(self._rng.random(1))
        self._state = self._betting.after(state, action)
        said = format_action(state, int(action[0]))
        if action[0] > CALL:
            verb = "raise to" if top(state)[0] > self._earlier_streets else "bet"
            said = f"{verb} {action[0] - self._earlier_streets:,}"
        who = "you" if state[0, ACTOR] == self._seat else "agent"
        self._history.append({"street": STREETS[state[0, STREET]], "who": who, "action": said})
        if self._state[0, STREET] != state[0, STREET]:
            self._earlier_streets = int(top(self._state)[0])

    def _seat_view(self, seat: int, *, face_up: bool, shown: bool) -> SeatView:
        put = int(self._state[0, PUT + seat])
        return {
            "blind": ("big blind", "small blind")[seat],
            "put": put,
            "stack": self._betting.table.stacks[seat] - put,
            "cards": format_cards(self._visible_cards(seat, 0)[0, :2]) if face_up else None,
            "holds": CATEGORIES[self._strength(seat) >> CATEGORY_SHIFT] if shown else None,
        }

    def _visible_cards(self, seat: int, street: int) -> Array:
        return visible_cards_of(holes_at(self._deal, seat), self._deal[:, 4:], street)

    def _strength(self, seat: int) -> int:
        return strength(mask_of(self._visible_cards(seat, RIVER)[0], 0, 7))
