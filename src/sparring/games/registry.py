"""Games by name. A game's package is imported only when the game is named."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from sparring.games.entry import GameEntry

if TYPE_CHECKING:
    from sparring.games.game import Game

XIANGQI, HOLDEM = "xiangqi", "holdem"
OPENSPIEL = "OpenSpiel's games"  # which have all other names
PLUGIN_GROUP = "sparring.games"  # of entry points

ENTRIES = {
    XIANGQI: "sparring.xiangqi.entry:XiangqiEntry",
    HOLDEM: "sparring.holdem.entry:HoldemEntry",
    OPENSPIEL: "sparring.openspiel.entry:OpenSpielEntry",
}


def find_game(name: str) -> GameEntry:
    """Xiangqi, hold'em at the usual table, or any OpenSpiel game by its game string."""
    entry: GameEntry = resolve_name(ENTRIES.get(name, ENTRIES[OPENSPIEL])).named(name)
    return entry


def load_game(name: str) -> "Game":
    return find_game(name).board_game()


def entry_classes() -> dict[str, type[GameEntry]]:
    """For reading a player's name and options before its game is known."""
    return {name: resolve_name(reference) for name, reference in ENTRIES.items()}
