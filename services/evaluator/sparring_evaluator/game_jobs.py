"""Jobs that play games: matches, tournaments and best responses, between pinned players."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sparring.algorithms.algorithm import MAX_SIMULATIONS
from sparring.errors import InputError
from sparring.games.clock import parse_clock
from sparring.llm.chat_model import Llms
from sparring.matches.config import PlayConfig
from sparring.matches.exploit_config import ExploitConfig
from sparring.matches.exploiting import check_exploit, exploit
from sparring.matches.folder import FolderStore
from sparring.matches.match import Match
from sparring.matches.openings import parse_book
from sparring.matches.seating import run_arena
from sparring.matches.store import Store
from sparring.matches.tournament import Tournament, entries_of
from sparring.players.llm.replies import FOLDER
from sparring.players.registry import Engines, PlayerRegistry
from sparring.players.specs import PlayerSpec
from sparring.ratings.sprt import parse_sprt
from sparring.runs.settings import Settings
from sparring.runtime.progress import ProgressCallback
from sparring.storage.files import write_parts
from sparring.training.evaluator.archive import Archive
from sparring.v1.evaluator_pb2 import (
    Job,
    StartExploitRequest,
    StartMatchRequest,
    StartTournamentRequest,
)
from sparring.v1.results_pb2 import MatchResult

DEFAULT_SIMULATIONS, MAX_OPENINGS = 64, 5000


class GameJobs:
    def __init__(self, settings: Settings, engines: Engines, llms: Llms, archive: Archive) -> None:
        self._settings = settings
        self._engines = engines
        self._llms = llms
        self._archive = archive
        self._folder = archive.folder / "jobs"

    def checked_match(self, request: StartMatchRequest) -> StartMatchRequest:
        """With its defaults filled in."""
        checked = copy.copy(request)
        checked.games = self._match(request, Store()).tournament.games
        checked.simulations = self._config(request).simulations
        return checked

    def checked_tournament(self, request: StartTournamentRequest) -> StartTournamentRequest:
        checked = copy.copy(request)
        checked.games = self._tournament(request, Store()).games
        checked.simulations = self._config(request).simulations
        return checked

    def check_exploit(self, text: str, config: ExploitConfig) -> None:
        (player,) = self._players([text])
        check_exploit(run_arena(self._settings, [player]), player, config)

    def do(self, job: Job, on_progress: ProgressCallback) -> Job:
        if job.HasField("exploit"):
            (player,), config = self._players([job.exploit.player]), exploit_config(job.exploit)
            arena = run_arena(self._settings, [player])
            return Job(
                exploit_result=exploit(arena, player, config, on_progress, self._replies(job))
            )
        if job.HasField("tournament"):
            event = self._tournament(job.tournament, FolderStore(self._folder / job.id))
            return Job(tournament_result=event.play(on_progress))
        return Job(match_result=self._play_match(job, on_progress))

    def _replies(self, job: Job) -> Path:
        return self._folder / job.id / FOLDER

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


def exploit_config(request: StartExploitRequest) -> ExploitConfig:
    return ExploitConfig(
        request.method,
        request.hands,
        request.from_street,
        request.seed,
        request.bets,
        request.samples,
    )
