"""Jobs that play games: matches, tournaments and best responses, between pinned players."""

import copy
from collections.abc import Sequence
from dataclasses import asdict, replace

from sparring.algorithms.algorithm import MAX_SIMULATIONS
from sparring.errors import InputError
from sparring.games.clock import parse_clock
from sparring.llm.chat.model import Llms
from sparring.matches.config import PlayConfig
from sparring.matches.exploit_config import ExploitConfig
from sparring.matches.exploiting import check_exploit, exploit
from sparring.matches.folder import FolderStore
from sparring.matches.match import Match
from sparring.matches.openings import parse_book
from sparring.matches.seating import run_arena
from sparring.matches.store import Store
from sparring.matches.tournament import Tournament, check_player_count, entries_of
from sparring.players.llm.replies import FOLDER
from sparring.players.registry import Engines, PlayerRegistry
from sparring.players.specs import ModelSpec, PlayerSpec
from sparring.ratings.sprt import parse_sprt
from sparring.runs.model_file import StoredModel
from sparring.runs.settings import Settings
from sparring.runtime.bus.weights import WeightStream
from sparring.runtime.progress import ProgressCallback
from sparring.storage.files import write_parts
from sparring.training.evaluator.archive import Archive
from sparring.training.evaluator.jobs import JOBS_FOLDER
from sparring.training.evaluator.weights import latest_model
from sparring.v1.evaluator_pb2 import (
    Job,
    StartExploitRequest,
    StartMatchRequest,
    StartTournamentRequest,
)
from sparring.v1.results_pb2 import Exploitation, MatchResult

DEFAULT_SIMULATIONS, MAX_OPENINGS = 64, 5000


class GameJobs:
    """A request becomes a job once it is checked, its players pinned and its defaults filled in."""

    def __init__(
        self,
        settings: Settings,
        engines: Engines,
        llms: Llms,
        archive: Archive,
        weights: WeightStream,
    ) -> None:
        self._settings = settings
        self._engines = engines
        self._llms = llms
        self._archive = archive
        self._weights = weights
        self._folder = archive.folder / JOBS_FOLDER

    def match_job(self, request: StartMatchRequest) -> Job:
        match = copy.copy(request)
        match.a = self._pinned(request.a, request.clock)
        match.b = self._pinned(request.b, request.clock)
        match.games = self._match(match, Store()).tournament.games
        match.simulations = self._config(match).simulations
        return Job(match=match)

    def tournament_job(self, request: StartTournamentRequest) -> Job:
        check_player_count(len(request.players))
        pinned = {text: self._pinned(text, request.clock) for text in request.players}
        event = copy.copy(request)
        # Two names may stand for one version, as "best" and "latest" often do.
        event.players[:] = dict.fromkeys(pinned.values())
        event.anchor = pinned.get(request.anchor, request.anchor)
        event.games = self._tournament(event, Store()).games
        event.simulations = self._config(event).simulations
        return Job(tournament=event)

    def exploit_job(self, request: StartExploitRequest) -> Job:
        config = run_arena(self._settings).checked(_exploit_config(request))
        pinned = self._pinned(request.player or "latest")
        (player,) = self._players([pinned])
        check_exploit(run_arena(self._settings, [player]), player, config)
        return Job(exploit=StartExploitRequest(player=pinned, **asdict(config)))

    def do(self, job: Job, on_progress: ProgressCallback) -> Job:
        if job.HasField("exploit"):
            return Job(exploit_result=self._exploit(job, on_progress))
        if job.HasField("tournament"):
            event = self._tournament(job.tournament, FolderStore(self._folder / job.id))
            return Job(tournament_result=event.play(on_progress))
        return Job(match_result=self._play_match(job, on_progress))

    def _pinned(self, text: str, clock: str = "") -> str:
        """The player under a name that will mean the same after a restart."""
        player = PlayerRegistry(self._engines, self._find, bool(clock), llms=self._llms).parse(text)
        run_arena(self._settings, [player])
        if not isinstance(player, ModelSpec):
            return text
        self._archive.keep(player.model)
        return f"v{player.model.version}{text.removeprefix(player.name)}"

    def _find(self, name: str) -> StoredModel:
        return latest_model(self._weights) if name == "latest" else self._archive.find(name)

    def _exploit(self, job: Job, on_progress: ProgressCallback) -> Exploitation:
        (player,) = self._players([job.exploit.player])
        arena = run_arena(self._settings, [player])
        replies = self._folder / job.id / FOLDER
        return exploit(arena, player, _exploit_config(job.exploit), on_progress, replies)

    def _play_match(self, job: Job, on_progress: ProgressCallback) -> MatchResult:
        """Its folder lets it resume. The texts of 100,000 hands would only fill the disk."""
        has_pgn = self._settings.game_entry().record_format == "pgn"
        match = self._match(job.match, FolderStore(self._folder / job.id, keeps_texts=has_pgn))
        result = match.play(on_progress)
        if has_pgn:
            games = map(str.encode, match.tournament.texts())
            write_parts(self._folder / f"{job.id}.pgn", games)
        return result

    def _match(self, request: StartMatchRequest, store: Store) -> Match:
        players = self._players([request.a, request.b], request.clock)
        sprt = parse_sprt(list(request.sprt)) if request.sprt else None
        config = replace(self._config(request), sprt=sprt)
        return Match(run_arena(self._settings, players), players, config, store)

    def _tournament(self, request: StartTournamentRequest, store: Store) -> Tournament:
        players = self._players(request.players, request.clock)
        arena = run_arena(self._settings, players)
        entries = entries_of(arena, players, gauntlet=request.gauntlet, anchor=request.anchor)
        return Tournament(arena, entries, self._config(request), store)

    def _players(self, texts: Sequence[str], clock: str = "") -> list[PlayerSpec]:
        registry = PlayerRegistry(self._engines, self._archive.find, bool(clock), llms=self._llms)
        return [*map(registry.parse, texts)]

    def _config(self, request: StartMatchRequest | StartTournamentRequest) -> PlayConfig:
        if request.simulations > MAX_SIMULATIONS:
            raise InputError(f"simulations must be at most {MAX_SIMULATIONS}")
        if len(request.openings) > MAX_OPENINGS:
            raise InputError(f"a request takes at most {MAX_OPENINGS:,} openings")
        return PlayConfig(
            games=request.games,
            simulations=request.simulations or DEFAULT_SIMULATIONS,
            seed=request.seed,
            clock=parse_clock(request.clock) if request.clock else None,
            book=parse_book(request.openings, "openings") if request.openings else None,
            device=self._settings.services.device,
        )


def players_of(job: Job) -> list[str]:
    named = [job.match.a, job.match.b, job.exploit.player, *job.tournament.players]
    return [text for text in named if text]


def _exploit_config(request: StartExploitRequest) -> ExploitConfig:
    return ExploitConfig(
        request.method,
        request.hands,
        request.from_street,
        request.seed,
        request.bets,
        request.samples,
    )
