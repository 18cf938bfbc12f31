"""Games that other packages add, through the entry point group `sparring.games`."""

import importlib.metadata

import pyspiel

from sparring.errors import InputError

GROUP = "sparring.games"


def plugin_names() -> list[str]:
    return sorted(importlib.metadata.entry_points(group=GROUP).names)


def register_plugin(name: str) -> None:
    """Import the module that is to register that game with OpenSpiel, and no other."""
    points = list(importlib.metadata.entry_points(group=GROUP, name=name))
    if len(points) > 1:
        packages = " and ".join(sorted(point.dist.name for point in points if point.dist))
        raise InputError(f"{packages} each add a game called {name}; uninstall all but one")
    source = f"the entry point {name} = {points[0].value!r} in {GROUP}"
    try:
        points[0].load()
    except Exception as error:
        raise InputError(f"{source} cannot be imported: {error!r}") from error
    if name not in pyspiel.registered_names():
        raise InputError(
            f"{source} registers no such game; "
            f"it must call pyspiel.register_game with short_name={name!r}"
        )
