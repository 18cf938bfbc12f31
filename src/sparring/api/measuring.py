"""`match` and `tournament`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sparring.algorithms.algorithm import MAX_SIMULATIONS
from sparring.api.agent import Agent
from sparring.api.arguments import (
    EngineCommands,
    PathLike,
    engine_definitions,
    llm_definitions,
    positive_number,
    reported,
    text,
    whole_number,
)
from sparring.api.players import PlayerLike, announce, arena_of, find_player
from sparring.api.results import JudgedMove, MatchResult, TournamentResult
from sparring.errors import InputError
from sparring.games.clock import parse_clock
from sparring.games.game import MAX_HISTORY
from sparring.games.registry import HOLDEM, XIANGQI
from sparring.llm.chat_model import find_llms
from sparring.matches.arena import Arena
from sparring.matches.config import MAX_WORKERS, PlayConfig
from sparring.matches.folder import FolderStore
from sparring.matches.game_files import GameFile
from sparring.matches.match import Match
from sparring.matches.openings import DEFAULT_BOOK_PLIES, read_book
from sparring.matches.store import Store
from sparring.matches.tables import GAME_FILES
from sparring.matches.tournament import Tournament, check_player_count, entries_of
from sparring.players.registry import find_engines, model_spec
from sparring.players.seat import MOVE_TIMEOUT
from sparring.players.specs import PlayerSpec
from sparring.ratings.sprt import parse_sprt
from sparring.runs.folder import find_model
from sparring.runs.model_file import StoredModel
from sparring.runtime.progress import ProgressCallback
from sparring.runtime.progress_bar import tell
from sparring.runtime.reports import as_dict

if TYPE_CHECKING:
    from sparring.matches.judge import Judge

RECORDED_GAMES = {"pgn": XIANGQI, "phh": HOLDEM}
MAX_UNKEPT_HANDS = 200_000  # for a PHH file, if no folder keeps them until the end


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
    sprt: str | Sequence[float] | None = None,
    clock: str | None = None,
    book: PathLike | None = None,
    book_plies: int = DEFAULT_BOOK_PLIES,
    move_timeout: float = MOVE_TIMEOUT,
    workers: int | None = None,
    aivat: bool | None = None,
    llms: Mapping[str, str] | None = None,
    judge: Agent | PathLike | None = None,
    output: PathLike | None = None,
    on_progress: ProgressCallback | None = None,
) -> MatchResult:
    """Play A against B, each opening or deal from both sides.

    A player is an `Agent` or a spec, such as "runs/xiangqi:best", "greedy" or
    "fairy-stockfish:depth=3". There are 100 games by default, or 100,000 hands. `game` is needed
    only if neither player has a network. `pgn` and `phh` name a file to add the games to.
    `on_progress` is called with the share done, in place of the bar that a terminal shows.

    In a board game, `sprt=(0, 10)` stops as soon as A is known to be 0 or else 10 Elo above B.
    `clock` is as in "10+0.1", and `book` is a file of openings. An engine that is silent for
    `move_timeout` seconds forfeits that game.

    In hold'em, `aivat` narrows the interval at a cost in time. It is on if a player searches.

    `llms` gives servers' URLs by name, and "NAME:model=ID" is then a player. A `judge` is a run
    that values every move.

    `output` is a folder that keeps the games and replies, so that a later call plays only what it
    lacks. Neither that nor the number of `workers` processes changes the result.
    """
    config = _play_config(games, simulations, seed, clock, move_timeout, workers)
    config = replace(
        config,
        sprt=None if sprt is None else parse_sprt(sprt),
        aivat=None if aivat is None else bool(aivat),
    )
    store = _store(output, keeps_texts=pgn is not None or phh is not None)
    players = _players([a, b], store, config, engines, llms)
    arena = arena_of(players, game, default=XIANGQI)
    event = Match(arena, players, _with_book(config, arena, book, book_plies), store)
    valuer = _judge(judge, arena)
    inputs = [Path(player.name) for player in players] + ([Path(book)] if book else [])
    files = [
        _game_file(arena, form, Path(text(form, file)), inputs, store)
        for form, file in (("pgn", pgn), ("phh", phh))
        if file is not None
    ]
    if phh is not None and output is None and event.tournament.games > MAX_UNKEPT_HANDS:
        raise InputError(
            f"a PHH file takes at most {MAX_UNKEPT_HANDS:,} hands; play fewer, or give --output"
        )
    try:
        with reported("games finished", on_progress) as report:
            result = event.play(report, valuer)
    finally:
        if files and any(event.tournament.texts()):
            for file in files:
                file.add(event.tournament.texts())
    judged = [JudgedMove(**as_dict(move)) for move in event.tournament.judged] if valuer else None
    searched = config.simulations if result.HasField("score") else None
    return MatchResult.of(result, simulations=searched, seed=config.seed, judged_moves=judged)


def tournament(
    players: Iterable[PlayerLike],
    *,
    output: PathLike | None = None,
    game: str | None = None,
    games: int | None = None,
    gauntlet: bool = False,
    anchor: PlayerLike | None = None,
    simulations: int = 64,
    seed: int = 0,
    engines: EngineCommands | None = None,
    clock: str | None = None,
    book: PathLike | None = None,
    book_plies: int = DEFAULT_BOOK_PLIES,
    move_timeout: float = MOVE_TIMEOUT,
    workers: int | None = None,
    llms: Mapping[str, str] | None = None,
    judge: Agent | PathLike | None = None,
    on_progress: ProgressCallback | None = None,
) -> TournamentResult:
    """Play `games` between each pair of players, over all cores, and rate them in one fit.

    With `gauntlet`, only the first player meets the others. `anchor` is the player at 0 Elo, by
    default the first. The games are kept in the folder `output`, and a later call plays only those
    that it lacks; without it nothing is kept. The other arguments are as in `match`.
    """
    if isinstance(players, str | bytes) or not isinstance(players, Iterable):
        raise InputError(f'players must be a list, as in ["greedy", "random"], not {players!r:.60}')
    players = list(players)
    check_player_count(len(players))
    config = _play_config(games, simulations, seed, clock, move_timeout, workers)
    store = _store(output)
    specs = _players(players, store, config, engines, llms)
    arena = arena_of(specs, game, default=XIANGQI)
    zero = specs[players.index(anchor)].label if anchor in players else str(anchor or "")
    entries = entries_of(arena, specs, gauntlet=bool(gauntlet), anchor=zero)
    event = Tournament(arena, entries, _with_book(config, arena, book, book_plies), store)
    valuer = _judge(judge, arena)
    with reported("games finished", on_progress) as report:
        return TournamentResult.of(event.play(report, valuer), seed=config.seed)


def _store(output: PathLike | None, *, keeps_texts: bool = False) -> Store:
    if output is None:
        return Store(keeps_texts=keeps_texts)
    return FolderStore(Path(text("output", output)))


def _players(
    named: Sequence[PlayerLike],
    store: Store,
    config: PlayConfig,
    engines: EngineCommands | None,
    llms: Mapping[str, str] | None,
) -> list[PlayerSpec]:
    """A folder's own players stay as they were when they first played there."""
    known, servers = find_engines(engine_definitions(engines)), find_llms(llm_definitions(llms))
    find: Callable[[str], StoredModel] = find_model
    if isinstance(store, FolderStore):
        find = store.model_finder(find_model, tell)
        named = [store.spelled_as_before(p) if isinstance(p, str) else p for p in named]
    on_clock = config.clock is not None
    specs = [find_player(p, known, on_clock=on_clock, find=find, llms=servers) for p in named]
    for spec in specs:
        announce(spec)
    return specs


def _judge(judge: Agent | PathLike | None, arena: Arena[Any]) -> "Judge | None":
    if judge is None:
        return None
    from sparring.matches.judge import Judge

    spec = judge._spec if isinstance(judge, Agent) else model_spec(text("judge", judge))
    return Judge(spec, arena)


def _play_config(
    games: int | None,
    simulations: int,
    seed: int,
    clock: str | None,
    move_timeout: float,
    workers: int | None,
) -> PlayConfig:
    return PlayConfig(
        games=0 if games is None else whole_number("games", games, 1),
        simulations=whole_number("simulations", simulations, 1, MAX_SIMULATIONS),
        seed=whole_number("seed", seed, 0),
        clock=None if clock is None else parse_clock(text("clock", clock)),
        move_timeout=positive_number("move_timeout", move_timeout),
        workers=None if workers is None else whole_number("workers", workers, 1, MAX_WORKERS),
    )


def _with_book(
    config: PlayConfig, arena: Arena[Any], book: PathLike | None, plies: int
) -> PlayConfig:
    if book is None:
        return config
    plies = whole_number("book_plies", plies, 0, MAX_HISTORY)
    return replace(config, book=read_book(arena.game, Path(text("book", book)), plies))


def _game_file(
    arena: Arena[Any], form: str, path: Path, inputs: Sequence[Path], store: Store
) -> GameFile:
    if isinstance(store, FolderStore):
        own = store.path / GAME_FILES[form]
        if path.resolve() == own.resolve():
            raise InputError(f"--output writes {own} itself; leave out --{form}, or name another")
    file = GameFile(path, form, inputs)
    if form != arena.game.record_format:
        raise InputError(
            f"{form.upper()} files are for {RECORDED_GAMES[form]}, not {arena.game.name}"
        )
    arena.game.check_recordable()
    return file
