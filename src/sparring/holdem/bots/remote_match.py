"""A hold'em player's side of a match that somebody else deals."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sparring.errors import SparringError, quoted
from sparring.games.player import NewGames, Player, seat_sign
from sparring.holdem.cards.deck import (
    BITS,
    BOARD_SIZES,
    RIVER,
    UNSEEN,
    holes_at,
    parse_cards,
    strength,
    visible_cards_of,
)
from sparring.holdem.player import HoldemTurn
from sparring.holdem.rules.betting import (
    ACTOR,
    CALL,
    FOLD,
    GOING,
    PUT,
    SHOWDOWN,
    STATUS,
    STREET,
    Betting,
    top,
)
from sparring.holdem.rules.phh import PlayedHand, format_hand
from sparring.kernels.arrays import Array
from sparring.matches.game_files import GameFile
from sparring.ratings.winnings import mbb_estimate

ROW = np.zeros(1, np.int32)


@dataclass(frozen=True)
class BotResult:
    hands: int
    chips: int
    mbb_per_hand: float | None  # None if no hand was finished
    interval: Sequence[float] | None
    unfinished: int  # hands that were cut off, and are in no other figure


class RemoteMatch:
    """The other side sends the whole hand each time, and every action in it is checked."""

    def __init__(
        self,
        betting: Betting,
        player: Player[HoldemTurn],
        names: tuple[str, str],
        rng: np.random.Generator,
        log: GameFile | None,
    ) -> None:
        """`names` are the player's and its opponent's."""
        self.betting, self.names = betting, names
        self.winnings: list[int] = []
        self.unfinished = 0
        self._most_put = np.zeros(2)  # in one hand, by the player and by its opponent
        self._player, self._rng, self._log = player, rng, log
        self.begin(0)

    def begin(self, seat: int) -> None:
        self.seat, self.state = seat, self.betting.begin(1)
        self.earlier_streets = 0  # what each seat put in on them
        self._actions: list[int] = []
        self._deal = np.full(9, UNSEEN, np.uint8)
        self._player.restart(NewGames.drawn(1, self._rng))

    def warm_up(self) -> None:
        """Compiling takes longer than a dealer waits, so one hand is checked down beforehand."""
        for count in range(8):
            self.follow("c" * count, raise_letter="r")
            self.seat = int(self.state[0, ACTOR])
            self.see(["AsKs", "AsKs"], "2c3d7h9sJc"[: 2 * BOARD_SIZES[self.state[0, STREET]]])
            self.decide()
        self.begin(0)

    def follow(self, betting: str, *, raise_letter: str) -> None:
        """As "r300c/cr900". After "r" comes a total for the hand, and after "b" for the street."""
        tokens = re.findall(rf"{raise_letter}[0-9]{{1,9}}|[^/]", betting)
        if len(tokens) < len(self._actions):
            raise SparringError(f"the betting {quoted(betting)} lacks actions that were made")
        for token in tokens[len(self._actions) :]:
            amount = int(token[1:] or 0) + self.earlier_streets * (raise_letter == "b")
            action = np.array([{"f": FOLD, "c": CALL, "k": CALL}.get(token, amount)], np.int32)
            is_known = token in "fck" or (len(token) > 1 and amount > CALL)
            if not (is_known and self.betting.are_legal(self.state, action)[0]):
                raise SparringError(
                    f"{quoted(token)} in {quoted(betting)} is not legal with "
                    f"{self.betting.table.rules()}; the other side must deal that no-limit game"
                )
            self._player.inform(ROW, action)
            street, self.state = self.state[0, STREET], self.betting.after(self.state, action)
            self._actions.append(int(action[0]))
            if self.state[0, STREET] > street:
                self.earlier_streets = int(top(self.state)[0])

    def see(self, holes: Sequence[str], board: str) -> None:
        """After `follow`. The holes are by seat, with "" for one that is hidden."""
        *seats, cards = (parse_cards(text) for text in (*holes, board))
        street = RIVER if self.state[0, STATUS] == SHOWDOWN else self.state[0, STREET]
        lengths = {len(seats[self.seat]), *(len(hole) or 2 for hole in seats)}
        # Some servers show the whole board after a fold.
        fits = len(cards) == BOARD_SIZES[street] or (self.is_over() and len(cards) == 5)
        if lengths != {2} or not fits or len({*seats[self.seat], *cards}) < 2 + len(cards):
            raise SparringError(
                f"the cards {quoted('|'.join(holes) + '/' + board)} do not fit the betting in "
                f"hold'em with {self.betting.table.rules()}"
            )
        for start, known in zip((0, 2, 4), (*seats, cards), strict=True):
            self._deal[start : start + len(known)] = known

    def is_over(self) -> bool:
        return bool(self.state[0, STATUS] != GOING)

    def is_to_act(self) -> bool:
        return not self.is_over() and self.state[0, ACTOR] == self.seat

    def decide(self) -> int:
        hole, street = holes_at(self._deal[None], self.seat), self.state[0, STREET]
        cards = visible_cards_of(hole, self._deal[4:], street)
        actions = self._player.act(HoldemTurn(ROW, self.state, cards))
        assert self.betting.are_legal(self.state, actions)[0]
        return int(actions[0])

    def finish(self, won: int | None = None) -> None:
        """`won` is the player's chips, if the other side says; otherwise the cards decide."""
        sign = seat_sign(self.seat)
        if won is None:
            won = sign * int(self.betting.winnings(self.state, self._equity())[0])
        self.winnings.append(won)
        ours, theirs = self.state[0, PUT + self.seat], self.state[0, PUT + 1 - self.seat]
        self._most_put = np.maximum(self._most_put, [ours, theirs])
        if self._log:
            number = len(self.winnings)
            by_seat = self.names if self.seat == 0 else self.names[::-1]
            hand = PlayedHand(by_seat, self._deal, self._actions, sign * won)
            self._log.add([format_hand(self.betting, hand, number)], again=True)

    def result(self) -> BotResult:
        if not self.winnings:
            return BotResult(0, 0, None, None, self.unfinished)
        blind, chips = self.betting.table.big_blind, np.array(self.winnings)
        most, most_put = self.betting.effective_stack / blind, (self._most_put / blind).tolist()
        mbb, interval = mbb_estimate(chips[:, None] / blind, most, most_put)
        return BotResult(len(chips), int(chips.sum()), mbb, interval, self.unfinished)

    def _equity(self) -> Array:
        """Seat 0's, at a showdown."""
        if self.state[0, STATUS] != SHOWDOWN:
            return np.zeros(1)
        if UNSEEN in self._deal:
            raise SparringError("the dealer did not show both holes at a showdown")
        board = int(BITS[self._deal[4:]].sum())
        first, second = (strength(board | int(BITS[self._deal[n : n + 2]].sum())) for n in (0, 2))
        return np.array([(np.sign(first - second) + 1) / 2])
