"""Seats players in their game's arena, for a match or to be exploited."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from sparring.errors import InputError
from sparring.evaluation.arena import Contest, ExploitConfig
from sparring.players.registry import Entrant, Seat, check_game, seated
from sparring.runs.settings import Settings
from sparring.v1.results_pb2 import Exploitation, MatchResult

ProgressCallback = Callable[[float], None]
"""Called often with the share of the work that is done. It may sleep, or raise to cancel."""


@dataclass(frozen=True)
class Conditions:
    settings: Settings  # they say what the game is
    games: int  # 0 for the game's default
    simulations: int
    seed: int
    device: str = "auto"
    keep_phh: Callable[[str], None] | None = None
    keep_pgn: Callable[[str], None] | None = None


def checked_games(settings: Settings, games: int) -> int:
    arena = settings.build_algorithm().arena
    if games > arena.max_games:
        raise InputError(f"a match of {settings.game} has at most {arena.max_games:,} games")
    return games or arena.default_games


def play_matches(
    player: Entrant,
    opponents: Sequence[Entrant],
    conditions: Conditions,
    on_progress: ProgressCallback = lambda _: None,
) -> list[MatchResult]:
    entrants, settings = [player, *opponents], conditions.settings
    for entrant in entrants:
        check_game(entrant, settings)
    games, progress = checked_games(settings, conditions.games), _Progress(on_progress)
    arena, rng = settings.build_algorithm().arena, np.random.default_rng(conditions.seed)
    seat = Seat(arena, conditions.simulations, conditions.device, rng, progress.repeat)
    names, keepers = [e.label for e in entrants], (conditions.keep_phh, conditions.keep_pgn)
    contest = Contest(names, games, rng, progress.note, *keepers)
    with contextlib.ExitStack() as stack:
        results = arena.play([stack.enter_context(seated(e, seat)) for e in entrants], contest)
    return [
        MatchResult(a=player.label, b=other.label, **figures)
        for other, figures in zip(opponents, results, strict=True)
    ]


def exploit(
    player: Entrant, settings: Settings, probe: ExploitConfig, on_progress: ProgressCallback
) -> Exploitation:
    check_game(player, settings)
    arena, progress = settings.build_algorithm().arena, _Progress(on_progress)
    probe, rng = arena.checked(probe), np.random.default_rng([probe.seed, 1])
    # One hand's batches are too small to repay the trip to a GPU.
    with seated(player, Seat(arena, 1, "cpu", rng, progress.repeat)) as target:
        return Exploitation(player=player.label, **arena.exploit(target, probe, progress.note))


class _Progress:
    """Lets a player, which does not know how far the match is, heed in the middle of a move."""

    def __init__(self, on_progress: ProgressCallback) -> None:
        self._on_progress = on_progress
        self._share = 0.0

    def note(self, share: float) -> None:
        self._share = share
        self._on_progress(share)

    def repeat(self) -> None:
        self._on_progress(self._share)
