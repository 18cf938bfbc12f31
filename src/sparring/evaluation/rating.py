"""Rates one weight version against the run's opponents, and decides whether it is the best."""

import logging
from dataclasses import replace

from sparring.errors import InputError, NotFoundError, quoted
from sparring.evaluation.archive import Archive
from sparring.evaluation.arena import ExploitConfig
from sparring.evaluation.match import (
    Conditions,
    ProgressCallback,
    checked_games,
    exploit,
    play_matches,
)
from sparring.players.engine import EngineError
from sparring.players.registry import Engines, Entrant, check_game, entrant
from sparring.runs.files import FORMAT
from sparring.runs.model_file import StoredModel
from sparring.runs.settings import Settings
from sparring.v1.results_pb2 import Exploitation, MatchResult, Rating

PROMOTION_SCORE = 0.55
EARLIER = ("first", "best")  # versions of the run itself

log = logging.getLogger(__name__)


def available_opponents(settings: Settings, engines: Engines) -> list[str]:
    """The run's opponents, less Fairy-Stockfish if it is not installed, and with `best` last."""
    baselines = ", ".join(settings.build_algorithm().arena.baselines)
    checked_games(settings, settings.evaluation.games)

    def check_name(name: str) -> None:
        if name not in EARLIER:
            raise InputError(
                f"there is no player {quoted(name)}; choose {baselines}, first, "
                "or for Xiangqi fairy-stockfish or an engine given with --engine"
            )

    opponents = []
    for text in settings.evaluation.opponents:
        try:
            if (opponent := entrant(text, engines, check_name)).name not in EARLIER:
                check_game(opponent, settings)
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
    conditions = Conditions(
        settings,
        evaluation.games,
        evaluation.simulations,
        seed=settings.seed + model.version,
        device=settings.services.device,
    )
    player = Entrant(f"v{model.version}", "", {}, model)
    opponents = [
        entrant(text, engines, archive.find) for text in available_opponents(settings, engines)
    ]
    try:
        matches = play_matches(player, opponents, conditions, on_progress)
    except EngineError as error:
        log.error("rating version %d without engines: %s", model.version, error)
        opponents = [opponent for opponent in opponents if not opponent.command]
        matches = play_matches(player, opponents, conditions, on_progress)
    for opponent, match in zip(opponents, matches, strict=True):
        match.b += f" (v{opponent.model.version})" if opponent.model else ""
    exploitation = _exploitation(player, settings, on_progress)
    if archive.find("best").untrained:
        better = True
    elif exploitation and exploitation.HasField("exploitability"):
        best = exploit(opponents[-1], settings, ExploitConfig(), on_progress)
        better = exploitation.exploitability < best.exploitability
    else:
        better = _has_won(matches[-1])
    archive.keep(model)
    if better:
        archive.crown(model)
    rating = Rating(
        format=FORMAT,
        version=model.version,
        samples=model.samples,
        simulations=evaluation.simulations if matches[-1].HasField("score") else 0,
        matches=matches,
        exploitation=exploitation,
        best_version=archive.find("best").version,
    )
    archive.record(rating)
    return rating


def _exploitation(
    player: Entrant, settings: Settings, on_progress: ProgressCallback
) -> Exploitation | None:
    """Exact where it can be, else by local best response if that is wanted and the game has it."""
    try:
        probe = settings.build_algorithm().arena.checked(ExploitConfig(seed=settings.seed))
        if probe.hands and not settings.evaluation.lbr_hands:
            return None
        hands = probe.hands and settings.evaluation.lbr_hands
        return exploit(player, settings, replace(probe, hands=hands), on_progress)
    except InputError:
        return None


def _has_won(match: MatchResult) -> bool:
    return match.score >= PROMOTION_SCORE if match.HasField("score") else match.mbb_per_hand > 0
