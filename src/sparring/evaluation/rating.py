"""Rates one weight version against the run's opponents, and decides whether it is the best."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from sparring.core.player import MatchKind
from sparring.core.progress import ProgressCallback
from sparring.errors import InputError, NotFoundError, quoted
from sparring.evaluation.archive import Archive
from sparring.evaluation.arena import ExploitConfig, MatchConfig
from sparring.evaluation.elo_curve import elo_curve
from sparring.evaluation.match import exploit, play_matches, run_arena
from sparring.players.baselines import SPIEL_BASELINES, baselines_for
from sparring.players.engine_process import EngineError
from sparring.players.registry import Engines, PlayerRegistry
from sparring.players.specs import EngineSpec, ModelSpec, PlayerSpec
from sparring.runs.files import FORMAT
from sparring.runs.model_file import StoredModel, read_model
from sparring.runs.ratings import read_ratings, spread_ratings
from sparring.runs.settings import Settings
from sparring.v1.results_pb2 import Exploitation, MatchResult, Rating

PROMOTION_SCORE = 0.55
STEP_UP, STEP_DOWN = 0.65, 0.15  # scores against the ladder
MILESTONE_AGE = 0.75  # a milestone is an opponent once its version is this share of the newest
EARLIER = ("first", "best")  # versions of the run itself

log = logging.getLogger(__name__)


def available_opponents(settings: Settings, engines: Engines) -> list[str]:
    """The run's opponents, less Fairy-Stockfish if it is not installed, and with `best` last."""
    (arena := run_arena(settings)).checked_games(settings.evaluation.games)
    if _available("ladder", settings, engines) and arena.kind != MatchKind.BOARD:
        raise InputError(f"evaluation.ladder is for board games, not for {settings.game}")
    return [
        *(text for text in _available("opponents", settings, engines) if text != "best"),
        "best",
    ]


def _available(key: str, settings: Settings, engines: Engines) -> list[str]:
    arena = run_arena(settings)

    def find_model(name: str) -> StoredModel:
        if name not in EARLIER:
            baselines = ", ".join(baselines_for(arena.game, arena.kind))
            raise (NotFoundError if name in SPIEL_BASELINES else InputError)(
                f"there is no player {quoted(name)}; choose {baselines}, "
                "first, or for Xiangqi fairy-stockfish or an engine given with --engine"
            )
        return StoredModel("", 0, 0, settings, {})  # it has no weights yet

    registry, opponents = PlayerRegistry(engines, find_model), []
    for text in getattr(settings.evaluation, key):
        try:
            run_arena(settings, [registry.parse(text)])
        except NotFoundError:
            continue
        except InputError as error:
            raise InputError(f"evaluation.{key}: {error}") from None
        opponents.append(text)
    return opponents


def ladder_step(ladder: Sequence[str], last: Rating | None) -> list[str]:
    """The opponent to play, if there is one: a step up after a clear win, or down after a rout."""
    for match in last.matches if last else ():
        if match.b in ladder:
            place = ladder.index(match.b) + (match.score >= STEP_UP) - (match.score <= STEP_DOWN)
            return [ladder[min(max(place, 0), len(ladder) - 1)]]
    return list(ladder[:1])


def _milestone_opponents(version: int, archive: Archive) -> list[ModelSpec]:
    """Many versions in a row meet the same two, which ties the Elo curve together."""
    first, paths = archive.find("first").version, archive.milestones()
    earlier = [paths[v] for v in reversed(paths) if first < v <= MILESTONE_AGE * version]
    named = zip(("milestone", "older milestone"), earlier, strict=False)
    return [ModelSpec(name, name, {}, read_model(path)) for name, path in named]


def _opponents(model: StoredModel, archive: Archive, engines: Engines) -> list[PlayerSpec]:
    settings, registry = model.settings, PlayerRegistry(engines, archive.find)
    *fixed, best = available_opponents(settings, engines)
    ladder = [text for text in _available("ladder", settings, engines) if text not in fixed]
    last = next(iter(read_ratings(archive.folder, 1)), None)
    opponents = [registry.parse(text) for text in (*fixed, *ladder_step(ladder, last))]
    if run_arena(settings).kind == MatchKind.BOARD:
        opponents += _milestone_opponents(model.version, archive)
    return [*opponents, registry.parse(best)]


def rate(
    model: StoredModel, archive: Archive, engines: Engines, on_progress: ProgressCallback
) -> Rating:
    settings, evaluation = model.settings, model.settings.evaluation
    config = MatchConfig(
        games=evaluation.games,
        simulations=evaluation.simulations,
        seed=settings.seed + model.version,
        device=settings.services.device,
        on_progress=on_progress,
    )
    player = ModelSpec(f"v{model.version}", "", {}, model)
    arena = run_arena(settings, opponents := _opponents(model, archive, engines))
    try:
        matches = play_matches(arena, [player, *opponents], config)
    except EngineError as error:
        log.error("rating version %d without engines: %s", model.version, error)
        opponents = [opponent for opponent in opponents if not isinstance(opponent, EngineSpec)]
        matches = play_matches(arena, [player, *opponents], config)
    for opponent, match in zip(opponents, matches, strict=True):
        match.b += f" (v{opponent.model.version})" if isinstance(opponent, ModelSpec) else ""
    best, exploitation = archive.find("best"), _exploitation(player, on_progress)
    if best.untrained:
        better = True
    elif exploitation and exploitation.HasField("exploitability"):
        rival = exploit(run_arena(settings), opponents[-1], ExploitConfig(), on_progress)
        better = exploitation.exploitability < rival.exploitability
    else:
        better = _has_won(matches[-1])
    archive.keep(model)
    if better:
        archive.promote(model)
    rating = Rating(
        format=FORMAT,
        version=model.version,
        samples=model.samples,
        simulations=evaluation.simulations if matches[-1].HasField("score") else 0,
        matches=matches,
        exploitation=exploitation,
        best_version=(model if better else best).version,
    )
    for point in elo_curve([*spread_ratings(archive.folder), rating]).versions:
        if point.version == model.version:
            rating.elo, rating.elo_interval[:] = point.elo, point.interval
    archive.record(rating)
    return rating


def exploit_method(settings: Settings) -> str:
    """How the run's agent can be exploited: "exact", "lbr", or "" for not at all."""
    try:
        return run_arena(settings).checked(ExploitConfig()).method
    except InputError:
        return ""


def _exploitation(player: ModelSpec, on_progress: ProgressCallback) -> Exploitation | None:
    """Exact where it can be, else by local best response if that is wanted and the game has it."""
    settings = player.model.settings
    try:
        config = (arena := run_arena(settings)).checked(ExploitConfig(seed=settings.seed))
        if config.hands and not settings.evaluation.lbr_hands:
            return None
        hands = config.hands and settings.evaluation.lbr_hands
        return exploit(arena, player, replace(config, hands=hands), on_progress)
    except InputError:
        return None


def _has_won(match: MatchResult) -> bool:
    return match.score >= PROMOTION_SCORE if match.HasField("score") else match.mbb_per_hand > 0
