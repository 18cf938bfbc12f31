"""OpenSpiel games with hidden information: duplicate matches, and exact exploitability."""

from collections.abc import Sequence

import numpy as np
import pyspiel

from sparring.errors import InputError
from sparring.games.entry import GameEntry
from sparring.games.player import MatchKind, Player
from sparring.kernels.arrays import Array
from sparring.matches.arena import Batch, LlmExploiter, PolicyTable
from sparring.matches.duplicate import DEALS_A_BLOCK, HANDS_A_BLOCK, DuplicateArena, a_sign, dealers
from sparring.matches.exploit_config import ExploitConfig
from sparring.matches.records import GameRecord
from sparring.matches.referee import Refereed
from sparring.openspiel.entry import spiel_game_of
from sparring.openspiel.hidden import SpielGame
from sparring.openspiel.infosets import check_listable, every_infoset
from sparring.openspiel.large import LargeGame
from sparring.openspiel.player import FORFEIT, PolicyPlayer, SpielTurn, play_out
from sparring.players.specs import LlmSpec
from sparring.runtime.progress import ProgressCallback
from sparring.v1.results_pb2 import Exploitation


class SpielArena(DuplicateArena[SpielTurn]):
    """A big blind here is one unit of the game's payoffs, which in Kuhn and Leduc is the ante."""

    kind = MatchKind.OPENSPIEL
    hands_a_batch = 20 * HANDS_A_BLOCK

    def __init__(self, game: GameEntry) -> None:
        super().__init__(game)
        self._game = self._load()
        self.most = self._game.spiel.max_utility()

    def _load(self) -> SpielGame | LargeGame:
        return spiel_game_of(self.game)

    def _play_deals(self, seats: Sequence[Refereed], batch: Batch) -> list[GameRecord]:
        cards = []
        for dealer, places in dealers(batch):
            deals = self._game.deals(DEALS_A_BLOCK, dealer)
            cards.append(deals.cards[places])
        deals.cards = np.concatenate(cards)
        results = a_sign(batch) * play_out(deals, seats) + 0
        return list(map(GameRecord, batch.numbers.tolist(), results.tolist()))

    def are_legal(self, turn: SpielTurn, actions: Array) -> Array:
        exists = (actions >= 0) & (actions < turn.legal.shape[1])
        return np.asarray(exists & turn.legal[turn.infosets, actions * exists])

    def concessions(self, turn: SpielTurn) -> Array:
        return np.full(len(turn.rows), FORFEIT)

    def checked(self, config: ExploitConfig) -> ExploitConfig:
        if config.method not in ("", "exact") or config.hands or config.from_street or config.bets:
            raise InputError(
                f"{self._game.name} is measured exactly; local best response and its settings "
                "are for holdem, as are the methods flop and river"
            )
        check_listable(spiel_game_of(self.game))
        return ExploitConfig("exact", seed=config.seed, samples=config.samples)

    def exploit(
        self, player: Player[SpielTurn], config: ExploitConfig, on_progress: ProgressCallback
    ) -> Exploitation:
        on_progress(0)
        spiel = self._game.spiel
        table = {name: list(row.items()) for name, row in self.policy_table(player).items()}
        exploitability = max(pyspiel.exploitability(spiel, table), 0.0)
        values = pyspiel.expected_returns(
            spiel.new_initial_state(), pyspiel.TabularPolicy(table), -1, True
        )
        return Exploitation(
            method=config.method,
            exploitability=exploitability,
            interval=[exploitability] * 2,
            first_player_value=values[0],
        )

    def llm_exploiter(self, player: LlmSpec, config: ExploitConfig) -> LlmExploiter:
        samples = self.checked(config).samples
        from sparring.openspiel.sampled_policy import SampledPolicy  # it needs the llm extra

        return SampledPolicy(spiel_game_of(self.game), player, samples)

    def policy_table(self, player: Player[SpielTurn]) -> PolicyTable:
        if not isinstance(player, PolicyPlayer):
            raise InputError("that needs a player which gives its whole policy")
        game = spiel_game_of(self.game)
        check_listable(game)
        names, observations, legal, _ = every_infoset(game)
        probs = player.policy(observations, legal).astype(np.float64)
        probs /= probs.sum(axis=1, keepdims=True)
        return {
            name: {int(action): float(row[action]) for action in np.flatnonzero(allowed)}
            for name, row, allowed in zip(names, probs, legal, strict=True)
        }


class LargeArena(SpielArena):
    """For players that need no network: `random`, and LLMs."""

    kind = MatchKind.LARGE
    default_games, llm_games, max_games = 100, 20, 10_000
    hands_a_batch = HANDS_A_BLOCK

    def _load(self) -> LargeGame:
        return LargeGame(self.game.name)

    def checked(self, config: ExploitConfig) -> ExploitConfig:
        raise InputError(f"{self.game.name} is too large to exploit; measure with `sparring match`")
