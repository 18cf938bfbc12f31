"""One run's evaluator: follows the weights, rates them, and does the jobs it is given."""

import copy
import logging
import threading
from dataclasses import asdict
from pathlib import Path

from prometheus_client import Gauge, Summary

from sparring.errors import InputError, UnavailableError, UnplayedError
from sparring.llm.chat_model import Llms
from sparring.matches.seating import run_arena
from sparring.matches.tournament import check_player_count
from sparring.players.registry import Engines, PlayerRegistry
from sparring.players.specs import ModelSpec
from sparring.reports.runs import rating_summary
from sparring.runs.folder import misfit
from sparring.runs.model_file import StoredModel, decode_model
from sparring.runs.ratings import read_ratings, spread_ratings
from sparring.runs.settings import SHAPING
from sparring.runtime.bus.client import LONGEST_BLOCK_MS
from sparring.runtime.bus.presence import announce_rating
from sparring.runtime.bus.weights import WeightStream
from sparring.runtime.machine import cpu_limit
from sparring.runtime.outages import Outages
from sparring.runtime.progress import ProgressCallback
from sparring.runtime.reports import as_dict
from sparring.training.attachment import Attachment
from sparring.training.evaluator.archive import Archive
from sparring.training.evaluator.elo_curve import elo_curve
from sparring.training.evaluator.rating import available_opponents, rate
from sparring.v1.evaluator_pb2 import (
    Job,
    StartExploitRequest,
    StartMatchRequest,
    StartTournamentRequest,
)
from sparring.v1.results_pb2 import EloCurve
from sparring_evaluator.game_jobs import GameJobs, exploit_config
from sparring_evaluator.jobs import OPEN, JobBook
from sparring_evaluator.pace import Pace

RATED = Gauge("sparring_rated_version", "The newest that has a rating.")
RATING_SECONDS = Summary("sparring_rating_seconds", "To rate one version, pauses included.")

log = logging.getLogger(__name__)


class Evaluator:
    def __init__(
        self,
        attachment: Attachment,
        folder: Path,
        engines: Engines,
        llms: Llms,
        jobs: JobBook,
        stop: threading.Event,
    ) -> None:
        available_opponents(attachment.settings, engines)
        self._attachment = attachment
        self._settings = attachment.settings
        self._engines = engines
        self._llms = llms
        self._stop = stop
        self._weights = WeightStream(attachment.keys)
        self._archive = Archive(folder, attachment.keys.run_id)
        self.ratings = read_ratings(folder)
        self._jobs = jobs
        self._games = GameJobs(self._settings, engines, llms, self._archive)

    def rate_new_versions(self) -> None:
        outages = Outages(self._stop)
        seen = self.ratings[-1].version if self.ratings else 0
        while not self._stop.is_set():
            with outages.endured():
                if not (version := self._weights.wait_for_newer(seen, LONGEST_BLOCK_MS)):
                    continue
                try:
                    if not self._archive.has_begun(self._settings):
                        version = self._begin(seen) or version
                    elif self._settings.evaluation.share:
                        self._rate(self._fetch(version))
                    else:
                        self._stop.wait()
                except (InputError, UnplayedError) as error:
                    log.error("not rating version %d: %s", version, error)
                seen = version

    def send_heartbeats(self) -> None:
        outages = Outages(self._stop)
        while not self._stop.is_set():
            with outages.endured():
                self._attachment.check_current()
                if self.ratings:
                    announce_rating(self._attachment.keys, self.ratings[-1])
                self._stop.wait(1)

    def start_match(self, request: StartMatchRequest) -> Job:
        match = copy.copy(request)
        match.a, match.b = (self._pinned(text, request.clock) for text in (request.a, request.b))
        return self._jobs.add(Job(match=self._games.checked_match(match)))

    def start_tournament(self, request: StartTournamentRequest) -> Job:
        check_player_count(len(request.players))
        pinned = {text: self._pinned(text, request.clock) for text in request.players}
        event = copy.copy(request)
        # Two names may stand for one version, as "best" and "latest" often do.
        event.players[:] = dict.fromkeys(pinned.values())
        event.anchor = pinned.get(request.anchor, request.anchor)
        return self._jobs.add(Job(tournament=self._games.checked_tournament(event)))

    def start_exploit(self, request: StartExploitRequest) -> Job:
        config = run_arena(self._settings).checked(exploit_config(request))
        player = self._pinned(request.player or "latest")
        self._games.check_exploit(player, config)
        return self._jobs.add(Job(exploit=StartExploitRequest(player=player, **asdict(config))))

    def do(self, job: Job, on_progress: ProgressCallback) -> Job:
        return self._games.do(job, on_progress)

    def elo_curve(self) -> EloCurve:
        return elo_curve(spread_ratings(self._archive.folder))

    def _begin(self, seen: int) -> int:
        """Keep the run's oldest version on offer as `first`. Returns the last one looked at."""
        for version in self._weights.versions():
            if version > seen:
                model, seen = self._fetch(version), version
                if not misfit(model.settings, self._settings, SHAPING):  # else it started over
                    self._archive.begin(model)
                    break
        return seen

    def _pinned(self, text: str, clock: str = "") -> str:
        """The player under a name that will mean the same after a restart."""
        player = PlayerRegistry(self._engines, self._find, bool(clock), llms=self._llms).parse(text)
        run_arena(self._settings, [player])
        if not isinstance(player, ModelSpec):
            return text
        self._archive.keep(player.model)
        return f"v{player.model.version}{text.removeprefix(player.name)}"

    def _find(self, name: str) -> StoredModel:
        if name != "latest":
            return self._archive.find(name)
        if not (versions := self._weights.versions()):
            raise UnavailableError("no weights have arrived yet; is the learner running?")
        return self._fetch(versions[-1])

    def _fetch(self, version: int) -> StoredModel:
        return decode_model(self._weights.fetch(version), f"weight version {version}")

    def _rate(self, model: StoredModel) -> None:
        evaluation = self._settings.evaluation
        models = model.predictor(self._settings.services.device).models.values()
        on_cpu = all(part.device == "cpu" for part in models)
        pace = Pace(evaluation.share * (cpu_limit() if on_cpu else 1), self._stop)
        with RATING_SECONDS.time():
            rating = rate(model, self._archive, self._engines, pace.on_progress)
        RATED.set(model.version)
        self.ratings = [*self.ratings[-999:], rating]
        log.info("version %d: %s", model.version, rating_summary(rating), extra=as_dict(rating))
        waiting = [job for job in self._jobs.all() if job.state in OPEN]
        named = [text for job in waiting for text in (job.match.a, job.match.b, job.exploit.player)]
        named += [text for job in waiting for text in job.tournament.players]
        self._archive.prune(evaluation.keep, {text.partition(":")[0] for text in named})
