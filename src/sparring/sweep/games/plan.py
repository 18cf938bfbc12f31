"""The `games` section of a sweep's settings, with its players and games found and checked."""

from typing import Any

from sparring.errors import InputError
from sparring.games.registry import XIANGQI
from sparring.llm.chat_model import ChatModel
from sparring.llm.digests import digest
from sparring.matches.arena import Arena
from sparring.matches.config import PlayConfig
from sparring.matches.exploit_config import ExploitConfig
from sparring.matches.exploiting import check_exploit
from sparring.matches.seating import choose_arena
from sparring.matches.tournament import entries_of
from sparring.players.llm.contract import VERSION
from sparring.players.registry import PlayerRegistry, find_engines
from sparring.players.specs import LlmSpec, ModelSpec, PlayerSpec
from sparring.runs.folder import find_model
from sparring.runs.sources import game_named
from sparring.sweep.settings import GameSettings

LABEL = "the model"


class GamePlan:
    def __init__(self, settings: GameSettings) -> None:
        self.settings = settings
        self.play_config = PlayConfig(games=settings.games, simulations=settings.simulations)
        self.exploit_config = ExploitConfig(samples=settings.samples)
        anyone = seated(ChatModel("", "", ""))
        try:
            registry = PlayerRegistry(find_engines([]), find_model)
            self.ladder = [*map(registry.parse, settings.ladder)]
            self.arena = self._ladder_arena(anyone) if self.ladder else None
            self.small_games = {name: choose_arena(game_named(name)) for name in settings.exploit}
            for arena in self.small_games.values():
                check_exploit(arena, anyone, self.exploit_config)
        except InputError as error:
            raise InputError(f"games: {error}") from None
        identities = [player.identity() for player in self.ladder]
        self.digest = digest([settings.model_dump(), identities, VERSION])

    def _ladder_arena(self, llm: PlayerSpec) -> Arena[Any]:
        trained = (p.model.settings.game_entry() for p in self.ladder if isinstance(p, ModelSpec))
        named = self.settings.game
        game = game_named(named) if named else next(trained, game_named(XIANGQI))
        arena = choose_arena(game, self.ladder)
        if not arena.has_elo:
            raise InputError(f"a ladder is for a board game; put {game.name} in games.exploit")
        entries_of(arena, [*self.ladder, llm])
        return arena


def seated(chat: ChatModel) -> LlmSpec:
    """Every model has the same label, so that all meet the same moves from the same seats."""
    return LlmSpec(LABEL, LABEL, {}, chat, known_as="of this folder")
