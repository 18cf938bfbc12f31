"""Train game-playing agents by self-play, and measure them honestly. See docs/python.md."""

# The sandbox imports this package at every tool call, so even `typing` is left out.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from sparring.algorithms.algorithm import Analysis as Analysis
    from sparring.algorithms.algorithm import EncodedPosition as EncodedPosition
    from sparring.algorithms.algorithm import RangeStrategy as RangeStrategy
    from sparring.api.agent import Agent as Agent
    from sparring.api.agent import load as load
    from sparring.api.evaluating import evaluate as evaluate
    from sparring.api.experimenting import experiment as experiment
    from sparring.api.exploiting import exploit as exploit
    from sparring.api.measuring import match as match
    from sparring.api.measuring import tournament as tournament
    from sparring.api.results import ExploitResult as ExploitResult
    from sparring.api.results import MatchResult as MatchResult
    from sparring.api.results import ReviewResult as ReviewResult
    from sparring.api.results import TournamentResult as TournamentResult
    from sparring.api.results import TrainResult as TrainResult
    from sparring.api.reviewing import review as review
    from sparring.api.run_data import curve as curve
    from sparring.api.run_data import samples as samples
    from sparring.api.solving import solve as solve
    from sparring.api.training import train as train
    from sparring.errors import InputError as InputError
    from sparring.errors import SparringError as SparringError
    from sparring.experiments.results import ExperimentResult as ExperimentResult
    from sparring.holdem.solver.solution import Solution as Solution
    from sparring.holdem.solver.strategy import SpotStrategy as SpotStrategy

_MODULES = {
    "Agent": "api.agent",
    "load": "api.agent",
    "evaluate": "api.evaluating",
    "exploit": "api.exploiting",
    "match": "api.measuring",
    "tournament": "api.measuring",
    "experiment": "api.experimenting",
    "review": "api.reviewing",
    "ReviewResult": "api.results",
    "curve": "api.run_data",
    "samples": "api.run_data",
    "EncodedPosition": "algorithms.algorithm",
    "solve": "api.solving",
    "Solution": "holdem.solver.solution",
    "SpotStrategy": "holdem.solver.strategy",
    "train": "api.training",
    "TournamentResult": "api.results",
    "ExperimentResult": "experiments.results",
    "ExploitResult": "api.results",
    "MatchResult": "api.results",
    "TrainResult": "api.results",
    "Analysis": "algorithms.algorithm",
    "RangeStrategy": "algorithms.algorithm",
    "InputError": "errors",
    "SparringError": "errors",
}
__all__ = [
    "Agent",
    "Analysis",
    "EncodedPosition",
    "ExperimentResult",
    "ExploitResult",
    "InputError",
    "MatchResult",
    "RangeStrategy",
    "ReviewResult",
    "Solution",
    "SparringError",
    "SpotStrategy",
    "TournamentResult",
    "TrainResult",
    "curve",
    "evaluate",
    "experiment",
    "exploit",
    "load",
    "match",
    "review",
    "samples",
    "solve",
    "tournament",
    "train",
]

if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> object:
        """Each name is imported when it is first used."""
        if name not in _MODULES:
            raise AttributeError(f"module 'sparring' has no attribute {name!r}")
        import importlib

        return getattr(importlib.import_module(f"sparring.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
