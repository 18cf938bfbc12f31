"""Train game-playing agents by self-play, and measure them honestly. See docs/python.md."""

# The sandbox imports this package at every tool call, so even `typing` is left out.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from sparring.api.agent import Agent as Agent
    from sparring.api.agent import load as load
    from sparring.api.measuring import exploit as exploit
    from sparring.api.measuring import match as match
    from sparring.api.training import train as train
    from sparring.errors import InputError as InputError
    from sparring.errors import SparringError as SparringError

_MODULES = {
    "Agent": "api.agent",
    "load": "api.agent",
    "exploit": "api.measuring",
    "match": "api.measuring",
    "train": "api.training",
    "InputError": "errors",
    "SparringError": "errors",
}
__all__ = ["Agent", "InputError", "SparringError", "exploit", "load", "match", "train"]

if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> object:
        """Each name is imported when it is first used."""
        if name not in _MODULES:
            raise AttributeError(f"module 'sparring' has no attribute {name!r}")
        import importlib

        return getattr(importlib.import_module(f"sparring.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
