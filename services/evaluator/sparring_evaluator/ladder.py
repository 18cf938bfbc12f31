"""Rates one weight version against the run's opponents, and decides whether it is the best."""

import logging
from collections.abc import Callable

from sparring.errors import InputError, NotFoundError, quoted
from sparring.runs.files import FORMAT
from sparring.runs.model_file import StoredModel
from sparring.runs.settings import Settings
from sparring.v1.results_pb2 import Rating
from sparring_evaluator.archive import Archive
from sparring_evaluator.arena.engine import EngineError
from sparring_evaluator.arena.match import Conditions, play_matches
from sparring_evaluator.arena.roster import Engines, Entrant, check_game, entrant

PROMOTION_SCORE = 0.55

log = logging.getLogger(__name__)


def available_opponents(settings: Settings, engines: Engines) -> list[str]:
    """The run's opponents, less Fairy-Stockfish if it is not installed, and with `best` last."""

    def check_name(name: str) -> None:
        if name not in ("first", "best"):
            raise InputError(
                f"there is no player {quoted(name)}; choose random, greedy, first, "
                "fairy-stockfish, or an engine given with --engine"
            )

    opponents = []
    for text in settings.evaluation.opponents:
        try:
            check_game(entrant(text, engines, check_name), settings.game)
        except NotFoundError:
            continue
        except InputError as error:
            raise InputError(f"evaluation.opponents: {error}") from None
        opponents.append(text)
    return [*(text for text in opponents if text != "best"), "best"]


def rate(
    model: StoredModel, archive: Archive, engines: Engines, heed: Callable[[float], None]
) -> Rating:
    settings, evaluation = model.settings, model.settings.evaluation
    conditions = Conditions(
        settings.game,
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
        matches = play_matches(player, opponents, conditions, heed)
    except EngineError as error:
        log.error("rating version %d without engines: %s", model.version, error)
        opponents = [opponent for opponent in opponents if not opponent.command]
        matches = play_matches(player, opponents, conditions, heed)
    for opponent, match in zip(opponents, matches, strict=True):
        match.b += f" (v{opponent.model.version})" if opponent.model else ""
    archive.keep(model)
    if matches[-1].score >= PROMOTION_SCORE:
        archive.crown(model)
    rating = Rating(
        format=FORMAT,
        version=model.version,
        samples=model.samples,
        simulations=evaluation.simulations,
        matches=matches,
        best_version=archive.find("best").version,
    )
    archive.record(rating)
    return rating
