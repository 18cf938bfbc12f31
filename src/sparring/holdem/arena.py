"""Hold'em's arena."""

from collections.abc import Sequence

import numpy as np

from sparring.errors import InputError
from sparring.games.entry import GameEntry
from sparring.games.player import MatchKind, Player
from sparring.holdem.blueprint.game import street_equities
from sparring.holdem.cards.deck import RIVER, holes_at, shuffled_deals, visible_cards_of
from sparring.holdem.entry import holdem_of
from sparring.holdem.exploit import methods as exploits
from sparring.holdem.player import HoldemStrategy, HoldemTurn, StrategyPlayer
from sparring.holdem.rules.betting import (
    ACTOR,
    FOLD,
    GOING,
    ILLEGAL,
    PUT,
    SHOWDOWN,
    STATUS,
    STREET,
    Betting,
)
from sparring.holdem.rules.phh import PlayedHand, format_hand, is_writable
from sparring.kernels.arrays import Array, Ints
from sparring.matches.arena import Batch, PolicyTable
from sparring.matches.duplicate import DEALS_A_BLOCK, DuplicateArena, a_sign, by_seat, dealers
from sparring.matches.exploit_config import ExploitConfig
from sparring.matches.records import GameRecord
from sparring.matches.referee import Refereed
from sparring.runtime.progress import ProgressCallback
from sparring.v1.results_pb2 import Exploitation

DECIMALS = 5  # of a big blind


def play_hands(
    betting: Betting, seats: Sequence[Player[HoldemTurn]], deals: Array
) -> tuple[Ints, Array]:
    """The game loop of hold'em, for players that have been restarted. It gives each hand's last
    state, and its actions, padded with `ILLEGAL`."""
    states, history = betting.begin(len(deals)), []
    while (going := np.flatnonzero(states[:, STATUS] == GOING).astype(np.int32)).size:
        actions = np.full(len(deals), ILLEGAL, np.int32)
        for seat, player in enumerate(seats):
            rows = going[states[going, ACTOR] == seat]
            if rows.size:
                holes, boards = holes_at(deals[rows], seat), deals[rows, 4:]
                cards = visible_cards_of(holes, boards, states[rows, STREET])
                actions[rows] = player.act(HoldemTurn(rows, states[rows], cards))
        legal = betting.are_legal(states[going], actions[going])
        assert (actions[going[~legal]] == FOLD).all()  # a forfeit folds even where it could check
        if legal.any():
            for player in seats:
                player.inform(going[legal], actions[going[legal]])
        states[going] = betting.after(states[going], actions[going])
        history.append(actions)
    return states, np.stack(history, axis=1)


class HoldemArena(DuplicateArena[HoldemTurn]):
    kind = MatchKind.HOLDEM
    options = frozenset({"aivat"})

    def __init__(self, game: GameEntry) -> None:
        super().__init__(game)
        self._betting = holdem_of(game).betting
        self._blind = self._betting.table.big_blind
        self.most = self._betting.effective_stack / self._blind

    def are_legal(self, turn: HoldemTurn, actions: Array) -> Array:
        return self._betting.are_legal(turn.states, actions)

    def concessions(self, turn: HoldemTurn) -> Array:
        return np.full(len(turn.rows), FOLD, np.int32)

    def checked(self, config: ExploitConfig) -> ExploitConfig:
        return exploits.checked(config)

    def exploit(
        self, player: Player[HoldemTurn], config: ExploitConfig, on_progress: ProgressCallback
    ) -> Exploitation:
        return exploits.exploit(_with_strategy(player, "a best response"), config, on_progress)

    def policy_table(self, player: Player[HoldemTurn]) -> PolicyTable:
        raise InputError(
            "hold'em has far too many information states to list; ask Analyze for one, "
            "or export a bot with --format botzone"
        )

    def _play_deals(self, seats: Sequence[Refereed], batch: Batch) -> list[GameRecord]:
        ((dealer, places),) = dealers(batch)
        block = shuffled_deals(DEALS_A_BLOCK, dealer)
        deals = block[places]
        states, actions = play_hands(self._betting, seats, deals)
        # An all-in is paid its equity. The whole block is asked about, so that a deal's sampled
        # boards are the same in any batch; the river's equities cost next to nothing.
        streets = np.full(len(block), RIVER)
        streets[places] = np.where(states[:, STATUS] == SHOWDOWN, states[:, STREET], RIVER)
        chips = self._betting.winnings(states, street_equities(block, streets, dealer)[places])
        results = self._as_results(chips, batch)
        puts = by_seat((states[:, PUT : PUT + 2].T / self._blind).tolist(), batch)
        records = [
            GameRecord(number, result, put=put)
            for number, result, put in zip(
                batch.numbers.tolist(), results, zip(*puts, strict=True), strict=True
            )
        ]
        if batch.aivat:
            strategies = [_with_strategy(seat.player, "AIVAT").strategy for seat in seats]
            estimates = self._estimates(strategies, deals, actions, batch)
            for row in np.flatnonzero(np.isfinite(estimates)).tolist():
                records[row] = records[row]._replace(aivat=estimates[row])
        if batch.texts and is_writable(self._betting.table):
            won = self._betting.winnings(states, street_equities(deals, RIVER, dealer))
            names = by_seat(batch.names, batch)
            for row, record in enumerate(records):
                hand = PlayedHand(names, deals[row], _line(actions[row]), int(won[row]))
                text = format_hand(self._betting, hand, record.number + 1)
                records[row] = record._replace(text=text)
        return records

    def _estimates(
        self, strategies: Sequence[HoldemStrategy], deals: Array, actions: Array, batch: Batch
    ) -> list[float]:
        from sparring.holdem.aivat import estimated_chips  # it loads the solver

        chips = []
        for number, deal, line in zip(batch.numbers.tolist(), deals, actions, strict=True):
            rng = np.random.default_rng(np.random.SeedSequence(batch.seed, spawn_key=[number // 2]))
            chips.append(estimated_chips(self._betting, strategies, deal[4:], _line(line), rng))
        return self._as_results(np.array(chips), batch)

    def _as_results(self, chips: Array, batch: Batch) -> list[float]:
        """A's big blinds, from seat 0's chips."""
        results: list[float] = (
            np.round(a_sign(batch) * chips / self._blind, DECIMALS) + 0
        ).tolist()
        return results


def _line(actions: Array) -> list[int]:
    line: list[int] = actions[actions != ILLEGAL].tolist()
    return line


def _with_strategy(player: Player[HoldemTurn], purpose: str) -> StrategyPlayer:
    if not isinstance(player, StrategyPlayer):
        raise InputError(f"{purpose} needs a player that gives its whole strategy")
    return player
