"""`match` and `exploit`."""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

from sparring.api.agent import Agent
from sparring.api.arguments import EngineCommands, PathLike, engine_definitions, text, whole_number
from sparring.api.players import arena_of, find_player
from sparring.api.results import ExploitResult, MatchResult
from sparring.core.algorithm import MAX_SIMULATIONS
from sparring.core.progress import ProgressCallback
from sparring.errors import InputError
from sparring.evaluation import match as matches
from sparring.evaluation.arena import Arena, ExploitConfig, MatchConfig
from sparring.games.registry import HOLDEM, XIANGQI
from sparring.players.registry import Engines, find_engines
from sparring.players.specs import ModelSpec, PlayerSpec
from sparring.runs.files import check_output, text_writer
from sparring.runtime.progress_bar import progress_bar
from sparring.runtime.reports import as_dict

PlayerLike: TypeAlias = Agent | PathLike | PlayerSpec

RECORDED_GAMES = {"pgn": XIANGQI, "phh": HOLDEM}


def match(
    a: PlayerLike,
    b: PlayerLike,
    *,
    games: int | None = None,
    simulations: int = 64,
    seed: int = 0,
    game: str | None = None,
    engines: EngineCommands | None = None,
    pgn: PathLike | None = None,
    phh: PathLike | None = None,
    on_progress: ProgressCallback | None = None,
) -> MatchResult:
    """Play A against B, each opening or deal from both sides.

    A player is an `Agent` or a spec, such as "runs/xiangqi:best", "greedy" or
    "fairy-stockfish:depth=3". There are 100 games by default, or 100,000 hands. `game` is needed
    only if neither player has a network. `pgn` and `phh` name a file to save the games in.
    `on_progress` is called with the share done, in place of the bar that a terminal shows.
    """
    known = find_engines(engine_definitions(engines))
    players = [_spec(a, known), _spec(b, known)]
    arena = arena_of(players, game and text("game", game), default=XIANGQI)
    save_games = _saver(arena, "pgn", pgn), _saver(arena, "phh", phh)
    with _reported("games finished", on_progress) as report:
        config = MatchConfig(
            games=0 if games is None else whole_number("games", games, 1),
            simulations=whole_number("simulations", simulations, 1, MAX_SIMULATIONS),
            seed=whole_number("seed", seed, 0),
            save_games=save_games[0] or save_games[1],
            on_progress=report,
        )
        (result,) = matches.play_matches(arena, players, config)
    searched = config.simulations if result.HasField("score") else None
    return MatchResult(**as_dict(result), simulations=searched, seed=config.seed)


def exploit(
    player: PlayerLike,
    *,
    method: str = "",
    hands: int | None = None,
    from_street: str = "",
    seed: int = 0,
    game: str | None = None,
    on_progress: ProgressCallback | None = None,
) -> ExploitResult:
    """Measure a poker policy: its exact exploitability, or in hold'em by local best response.

    Local best response plays 2,000 `hands` by default, and only calls before `from_street`.
    """
    spec = _spec(player, {})
    arena = arena_of([spec], game and text("game", game), default=HOLDEM)
    config = ExploitConfig(
        text("method", method),
        0 if hands is None else whole_number("hands", hands, 1),
        text("from_street", from_street),
        whole_number("seed", seed, 0),
    )
    with _reported("hands played", on_progress) as report:
        found = matches.exploit(arena, spec, config, report)
    return ExploitResult(
        **as_dict(found),
        game=arena.game.name,
        version=spec.model.version if isinstance(spec, ModelSpec) else None,
        seed=config.seed if found.hands else None,
    )


def _spec(player: PlayerLike, engines: Engines) -> PlayerSpec:
    if isinstance(player, PlayerSpec):
        return player
    if isinstance(player, Agent):
        return player._spec
    if not isinstance(player, str | os.PathLike):
        raise InputError(f"a player is an Agent, a spec or a path, not {player!r:.60}")
    return find_player(os.fsdecode(player), engines)


def _saver(arena: Arena[Any], form: str, file: PathLike | None) -> Callable[[str], None] | None:
    if file is None:
        return None
    path = Path(text(form, file))
    if form == "phh" and path.suffix != ".phhs":
        raise InputError(f"--phh writes many hands to one file, so name it {path.stem}.phhs")
    check_output(path)
    if form != arena.game.record_format:
        raise InputError(
            f"{form.upper()} files are for {RECORDED_GAMES[form]}, not {arena.game.name}"
        )
    return text_writer(path)


def _reported(
    what: str, on_progress: ProgressCallback | None
) -> contextlib.AbstractContextManager[ProgressCallback]:
    if on_progress is not None and not callable(on_progress):
        raise InputError(f"on_progress must be a function, not {on_progress!r:.60}")
    return contextlib.nullcontext(on_progress) if on_progress else progress_bar(what)
