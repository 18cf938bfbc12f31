"""Rates one weight version against the run's opponents, and decides whether it is the best."""

import logging
from collections.abc import Callable

from sparring.errors import InputError, NotFoundError, SparringError, StoppedError, quoted
from sparring.runs.files import FORMAT
from sparring.runs.model_file import StoredModel
from sparring.runs.settings import Settings
from sparring.v1.results_pb2 import Rating
from sparring_evaluator.archive import Archive
from sparring_evaluator.arena.match import Conditions, play_match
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
    rating = Rating(
        format=FORMAT,
        version=model.version,
        samples=model.samples,
        simulations=evaluation.simulations,
        best_version=archive.find("best").version,
    )
    label, promoted = f"v{model.version}", False
    for text in available_opponents(settings, engines):
        opponent = entrant(text, engines, archive.find)
        try:
            result = play_match(Entrant(label, label, {}, model), opponent, conditions, heed)
        except StoppedError:
            raise
        except SparringError as error:
            log.error("no result against %s: %s", text, error)
            continue
        if opponent.model:
            result.b = f"{text} (v{opponent.model.version})"
        promoted = text == "best" and result.score >= PROMOTION_SCORE
        rating.matches.append(result)
    archive.keep(model)
    if promoted:
        archive.crown(model)
        rating.best_version = model.version
    archive.record(rating)
    return rating
