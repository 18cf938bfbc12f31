"""The code from other packages that a run's settings name."""

from sparring.algorithms.alphazero.settings import (
    NETWORK_SLOT,
    PLUGIN_SLOTS,
    AlphaZeroSettings,
)
from sparring.config.plugin_code import code_digest
from sparring.games.registry import PLUGIN_GROUP
from sparring.runs.settings import Settings


def plugin_code(settings: Settings, *, training: bool) -> dict[str, str]:
    """A digest for each plug-in, by a name for people. Playing takes only the game and the
    network, and `training` also the loss and the search."""
    code = game_code(settings.game)
    if isinstance(settings, AlphaZeroSettings):
        for slot in PLUGIN_SLOTS if training else [NETWORK_SLOT]:
            code |= _code(slot.noun, slot.group, slot.chosen(settings))
    return code


def game_code(game: str) -> dict[str, str]:
    """The same for a game string alone."""
    return _code("game", PLUGIN_GROUP, game.partition("(")[0])


def _code(noun: str, group: str, name: str) -> dict[str, str]:
    digest = code_digest(group, name) if name else ""
    return {f"the {noun} plug-in {name}": digest} if digest else {}
