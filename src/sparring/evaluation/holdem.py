"""Hold'em: duplicate matches, and local best response."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from sparring.core.arrays import Array, Ints, pick
from sparring.errors import InputError, quoted
from sparring.evaluation.arena import Contest, ExploitConfig, Figures, PolicyTable
from sparring.evaluation.local_best_response import LocalBestResponse
from sparring.evaluation.winnings import MAX_HANDS, mbb_estimate
from sparring.games.poker.betting import ACTOR, GOING, ILLEGAL, STATUS, STREET, Betting
from sparring.games.poker.cards import RIVER, STREETS, holes_at, shuffled_deals, visible_cards_of
from sparring.games.poker.game import Holdem, street_equities
from sparring.games.poker.phh import Hand, check_writable, format_hands
from sparring.games.poker.player import HoldemPlayer
from sparring.players.holdem_baselines import BASELINES

DEALS_AT_ONCE = 1024
MAX_PHH_HANDS = 200_000
DEFAULT_LBR_HANDS, MAX_LBR_HANDS = 2000, 1_000_000


def play_hands(
    betting: Betting, seats: Sequence[HoldemPlayer], deals: Array, rng: np.random.Generator
) -> tuple[Ints, Array]:
    """Every hand to its end: the last states, and the actions, padded with `ILLEGAL`."""
    states, memories, history = betting.begin(len(deals)), np.zeros((2, len(deals)), np.int32), []
    while (going := np.flatnonzero(states[:, STATUS] == GOING)).size:
        actions, draws = np.full(len(deals), ILLEGAL, np.int32), rng.random(len(deals))
        for seat, player in enumerate(seats):
            if (rows := going[states[going, ACTOR] == seat]).size:
                visible_cards = visible_cards_of(
                    holes_at(deals[rows], seat), deals[rows, 4:], states[rows, STREET]
                )
                options = player.options(
                    memories[seat, rows], states[rows], player.card_features(visible_cards)
                )
                chosen = pick(options.probs, draws[rows])
                actions[rows] = options.actions[np.arange(len(rows)), chosen]
        assert betting.are_legal(states[going], actions[going]).all()
        for memory, player in zip(memories, seats, strict=True):
            memory[going] = player.follow(memory[going], states[going], actions[going])
        states[going] = betting.after(states[going], actions[going])
        history.append(actions)
    return states, np.stack(history, axis=1)


class HoldemArena:
    default_games, max_games = 100_000, MAX_HANDS

    def __init__(self, game: Holdem) -> None:
        self._betting = game.betting
        self._blind = game.betting.table.big_blind
        self._most = game.betting.effective_stack / self._blind

    @property
    def baselines(self) -> Mapping[str, Callable[[np.random.Generator], object]]:
        return {name: functools.partial(self._baseline, name) for name in BASELINES}

    def play(self, players: Sequence[HoldemPlayer], contest: Contest) -> list[Figures]:
        """Each deal is played twice with the seats swapped, and all-ins are paid their equity."""
        if contest.keep_phh:
            check_writable(self._betting.table)
            if contest.games > MAX_PHH_HANDS:
                raise InputError(f"a PHH file takes at most {MAX_PHH_HANDS:,} hands; play fewer")
        count, hands = math.ceil(contest.games / 2), list[Hand]()
        pairs = np.zeros((len(players) - 1, count))
        for start in range(0, count, DEALS_AT_ONCE):
            deals = shuffled_deals(min(DEALS_AT_ONCE, count - start), contest.rng)
            rows, seed = np.arange(len(deals)), contest.rng.integers(2**63)
            equities = np.stack([street_equities(deals, s, contest.rng) for s in range(RIVER + 1)])
            for opponent in range(1, len(players)):
                for sign, order in ((1, (0, opponent)), (-1, (opponent, 0))):
                    contest.on_progress(start / count)
                    seats, rng = [players[n] for n in order], np.random.default_rng(seed)
                    states, actions = play_hands(self._betting, seats, deals, rng)
                    chips = self._betting.winnings(states, equities[states[:, STREET], rows])
                    pairs[opponent - 1, start + rows] += sign * chips / (2 * self._blind)
                    if contest.keep_phh:
                        names = [contest.names[n] for n in order]
                        won = self._betting.winnings(states, equities[RIVER])
                        hands += [
                            Hand(names, cards, line[line != ILLEGAL].tolist(), int(amount))
                            for cards, line, amount in zip(deals, actions, won, strict=True)
                        ]
        if contest.keep_phh:
            contest.keep_phh(format_hands(self._betting, hands))
        estimates = (mbb_estimate(row, self._most) for row in pairs)
        return [{"games": 2 * count, "mbb_per_hand": m, "interval": i} for m, i in estimates]

    def checked(self, probe: ExploitConfig) -> ExploitConfig:
        if probe.method not in ("", "lbr"):
            raise InputError(
                "hold'em is far too large for exact exploitability; the method lbr, "
                "local best response, gives a lower bound"
            )
        if probe.from_street not in ("", *STREETS):
            streets = ", ".join(STREETS)
            raise InputError(f"there is no street {quoted(probe.from_street)}; choose {streets}")
        if probe.hands > MAX_LBR_HANDS:
            raise InputError(f"local best response plays at most {MAX_LBR_HANDS:,} hands")
        hands, street = probe.hands or DEFAULT_LBR_HANDS, probe.from_street or STREETS[0]
        return replace(probe, method="lbr", hands=hands + hands % 2, from_street=street)

    def exploit(
        self, player: HoldemPlayer, probe: ExploitConfig, on_progress: Callable[[float], None]
    ) -> Figures:
        rng, pairs = np.random.default_rng(probe.seed), np.zeros(probe.hands // 2)
        responder = LocalBestResponse(self._betting, player, STREETS.index(probe.from_street), rng)
        for number, deal in enumerate(shuffled_deals(len(pairs), rng)):
            on_progress(number / len(pairs))
            pairs[number] = responder.play_both_seats(deal) / self._blind
        mbb, interval = mbb_estimate(pairs, self._most)
        sizes = [f"{size:g} pot" for size in self._betting.table.bet_sizes]
        return {
            "method": probe.method,
            "lbr_mbb_per_hand": mbb,
            "interval": interval,
            "hands": probe.hands,
            "from_street": probe.from_street,
            "actions": ["fold", "call", *sizes, "all-in"],
        }

    def policy_table(self, player: HoldemPlayer) -> PolicyTable:
        raise InputError("hold'em has far too many information states to list; ask Analyze for one")

    def _baseline(self, name: str, _: np.random.Generator) -> HoldemPlayer:
        return BASELINES[name](self._betting)
