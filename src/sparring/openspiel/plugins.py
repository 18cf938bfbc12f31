"""Games that other packages add, through the entry point group `sparring.games`."""

import pyspiel

from sparring.config.entry_points import installed_names, load_entry_point
from sparring.errors import InputError
from sparring.games.registry import PLUGIN_GROUP


def plugin_names() -> list[str]:
    return installed_names(PLUGIN_GROUP)


def register_plugin(name: str) -> None:
    """Import the module that is to register that game with OpenSpiel, and no other."""
    _, source = load_entry_point(PLUGIN_GROUP, name, "game")
    if name not in pyspiel.registered_names():
        raise InputError(
            f"{source} registers no such game; "
            f"it must call pyspiel.register_game with short_name={name!r}"
        )
