"""Rates one weight version against the run's opponents, and decides whether it is the best."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace

from sparring.errors import InputError, NotFoundError, UnplayedError, quoted
from sparring.matches.config import PlayConfig
from sparring.matches.exploit_config import ExploitConfig
from sparring.matches.exploiting import exploit
from sparring.matches.match import Match
from sparring.matches.seating import run_arena
from sparring.matches.sequential import FEW_FORFEITS
from sparring.matches.store import Store
from sparring.players.baselines import work_option
from sparring.players.engines.process import EngineError
from sparring.players.registry import Engines, PlayerRegistry
from sparring.players.specs import EngineSpec, ModelSpec, PlayerSpec
from sparring.runs.model_file import StoredModel, read_model
from sparring.runs.ratings import read_ratings, spread_ratings
from sparring.runs.settings import Settings
from sparring.runtime.progress import ProgressCallback
from sparring.storage.upgrade import FORMAT
from sparring.training.evaluator.archive import Archive
from sparring.training.evaluator.elo_curve import elo_curve
from sparring.training.evaluator.promotion import beats_the_best
from sparring.v1.results_pb2 import Exploitation, MatchResult, Rating

STEP_UP, STEP_DOWN = 0.65, 0.15  # scores against the ladder
MILESTONE_AGE = 0.75  # a milestone is an opponent once its version is this share of the newest
EARLIER = ("first", "best")  # versions of the run itself

log = logging.getLogger(__name__)


def available_opponents(settings: Settings, engines: Engines) -> list[str]:
    """The run's opponents, less Fairy-Stockfish if it is not installed, and with `best` last."""
    arena = run_arena(settings)
    arena.check_games(settings.evaluation.games)
    if _available("ladder", settings, engines) and not arena.has_elo:
        raise InputError(f"evaluation.ladder is for board games, not for {settings.game}")
    return [
        *(text for text in _available("opponents", settings, engines) if text != "best"),
        "best",
    ]


def _available(key: str, settings: Settings, engines: Engines) -> list[str]:
    arena = run_arena(settings)

    def find_model(name: str) -> StoredModel:
        if name not in EARLIER:
            baselines = ", ".join(arena.game.baselines_of(arena.kind))
            raise (NotFoundError if work_option(name) else InputError)(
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
            place = ladder.index(match.b)
            if match.score >= STEP_UP:
                place = min(place + 1, len(ladder) - 1)
            elif match.score <= STEP_DOWN:
                place = max(place - 1, 0)
            return [ladder[place]]
    return list(ladder[:1])


def _milestone_opponents(version: int, archive: Archive) -> list[ModelSpec]:
    """Many versions in a row meet the same two, which ties the Elo curve together."""
    first, paths = archive.find("first").version, archive.milestones()
    earlier = [paths[v] for v in reversed(paths) if first < v <= MILESTONE_AGE * version]
    named = zip(("milestone", "older milestone"), earlier, strict=False)
    return [ModelSpec(name, name, {}, read_model(path)) for name, path in named]


def _opponents(model: StoredModel, archive: Archive, engines: Engines) -> list[PlayerSpec]:
    settings, registry = model.settings, PlayerRegistry(engines, archive.find, is_for_rating=True)
    *fixed, best = available_opponents(settings, engines)
    ladder = [text for text in _available("ladder", settings, engines) if text not in fixed]
    last = next(iter(read_ratings(archive.folder, 1)), None)
    opponents = [registry.parse(text) for text in (*fixed, *ladder_step(ladder, last))]
    if run_arena(settings).has_elo:
        opponents += _milestone_opponents(model.version, archive)
    return [*opponents, registry.parse(best)]


def rate(
    model: StoredModel, archive: Archive, engines: Engines, on_progress: ProgressCallback
) -> Rating:
    player = ModelSpec(f"v{model.version}", "", {}, model)
    opponents = _opponents(model, archive, engines)
    matches = _play(player, opponents, on_progress)
    rating = Rating(
        format=FORMAT,
        version=model.version,
        samples=model.samples,
        simulations=model.settings.evaluation.simulations if matches[-1].HasField("score") else 0,
        matches=matches,
        exploitation=_exploitation(player, on_progress),
        value_error=_value_error(model),
    )
    best, ratings = archive.find("best"), [*spread_ratings(archive.folder), rating]
    if best.untrained:
        is_better = True
    elif rating.HasField(
        "value_error"
    ):  # only the values still learn, and no match above uses them
        is_better = rating.value_error < (_value_error(best) or math.inf)
    elif rating.exploitation.HasField("exploitability"):
        rival = exploit(run_arena(model.settings), opponents[-1], ExploitConfig(), on_progress)
        is_better = rating.exploitation.exploitability < rival.exploitability
    else:
        is_better = beats_the_best(ratings, best.version)
    archive.keep(model)
    if is_better:
        archive.promote(model)
    rating.best_version = model.version if is_better else best.version
    for point in elo_curve(ratings).versions:
        if point.version == model.version:
            rating.elo, rating.elo_interval[:] = point.elo, point.interval
    archive.record(rating)
    return rating


def _value_error(model: StoredModel) -> float | None:
    return model.settings.game_entry().value_error(model.weights)


def _play(
    player: ModelSpec, opponents: Sequence[PlayerSpec], on_progress: ProgressCallback
) -> list[MatchResult]:
    """Less the match of any engine that is broken, which would say nothing of strength."""
    settings, matches = player.model.settings, []
    arena = run_arena(settings, opponents)
    config = PlayConfig(
        games=settings.evaluation.games,
        simulations=settings.evaluation.simulations,
        seed=settings.seed + player.model.version,
        device=settings.services.device,
        workers=0,  # so that `on_progress` can hold the games to their share of the machine
    )
    for done, opponent in enumerate(opponents):

        def report(share: float, done: int = done) -> None:
            on_progress((done + share) / len(opponents))

        try:
            match = Match(arena, [player, opponent], config, Store()).play(report)
        except (EngineError, InputError, UnplayedError) as error:
            if not isinstance(opponent, EngineSpec):
                raise
            log.error("rating %s without %s: %s", player.label, opponent.label, error)
            continue
        if isinstance(opponent, EngineSpec) and match.forfeits[1] > FEW_FORFEITS * match.games:
            log.error("rating %s without %s: %s", player.label, match.b, match.first_forfeits[1])
            continue
        if isinstance(opponent, ModelSpec):
            match.b += f" (v{opponent.model.version})"
        matches.append(match)
    return matches


def _exploitation(player: ModelSpec, on_progress: ProgressCallback) -> Exploitation | None:
    """Exact where it can be, else by local best response if that is wanted and the game has it."""
    settings = player.model.settings
    try:
        arena = run_arena(settings)
        config = arena.checked(ExploitConfig(seed=settings.seed))
        if config.hands:
            if not settings.evaluation.lbr_hands:
                return None
            config = replace(config, hands=settings.evaluation.lbr_hands)
        return exploit(arena, player, config, on_progress)
    except InputError:
        return None
