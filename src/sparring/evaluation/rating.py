"""Rates one weight version against the run's opponents, and decides whether it is the best."""

import logging
from dataclasses import replace

from sparring.core.progress import ProgressCallback
from sparring.errors import InputError, NotFoundError, quoted
from sparring.evaluation.archive import Archive
from sparring.evaluation.arena import ExploitConfig, MatchConfig
from sparring.evaluation.match import exploit, play_matches, run_arena
from sparring.players.baselines import BASELINES
from sparring.players.engine import EngineError
from sparring.players.registry import Engines, PlayerRegistry
from sparring.players.specs import EngineSpec, ModelSpec
from sparring.runs.files import FORMAT
from sparring.runs.model_file import StoredModel
from sparring.runs.settings import Settings
from sparring.v1.results_pb2 import Exploitation, MatchResult, Rating

PROMOTION_SCORE = 0.55
EARLIER = ("first", "best")  # versions of the run itself

log = logging.getLogger(__name__)


def available_opponents(settings: Settings, engines: Engines) -> list[str]:
    """The run's opponents, less Fairy-Stockfish if it is not installed, and with `best` last."""
    (arena := run_arena(settings)).checked_games(settings.evaluation.games)

    def find_model(name: str) -> StoredModel:
        if name not in EARLIER:
            raise InputError(
                f"there is no player {quoted(name)}; choose {', '.join(BASELINES[arena.kind])}, "
                "first, or for Xiangqi fairy-stockfish or an engine given with --engine"
            )
        return StoredModel("", 0, 0, settings, {})  # it has no weights yet

    registry, opponents = PlayerRegistry(engines, find_model), []
    for text in settings.evaluation.opponents:
        try:
            run_arena(settings, [registry.parse(text)])
        except NotFoundError:
            continue
        except InputError as error:
            raise InputError(f"evaluation.opponents: {error}") from None
        opponents.append(text)
    return [*(text for text in opponents if text != "best"), "best"]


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
    player, registry = (
        ModelSpec(f"v{model.version}", "", {}, model),
        PlayerRegistry(engines, archive.find),
    )
    opponents = [registry.parse(text) for text in available_opponents(settings, engines)]
    arena = run_arena(settings, opponents)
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
