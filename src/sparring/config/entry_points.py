"""What other packages add to Sparring through entry points."""

import importlib.metadata

from sparring.errors import InputError


def installed_names(group: str) -> list[str]:
    return sorted(importlib.metadata.entry_points(group=group).names)


def load_entry_point(group: str, name: str, noun: str) -> tuple[object, str]:
    """Imports one of `installed_names`, and no other. Also returns how a message should name it."""
    points = list(importlib.metadata.entry_points(group=group, name=name))
    if len(points) > 1:
        packages = " and ".join(sorted(point.dist.name for point in points if point.dist))
        raise InputError(f"{packages} each add a {noun} called {name}; uninstall all but one")
    source = f"the entry point {name} = {points[0].value!r} in {group}"
    try:
        return points[0].load(), source
    except Exception as error:
        raise InputError(f"{source} cannot be imported: {error!r}") from error
