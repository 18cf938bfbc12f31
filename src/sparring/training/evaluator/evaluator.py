"""One run's evaluator: follows the weights and rates them, and plays the games of its jobs."""

import logging
import threading
from pathlib import Path

from prometheus_client import Gauge, Summary

from sparring.errors import InputError, UnplayedError
from sparring.llm.chat.model import Llms
from sparring.players.registry import Engines
from sparring.reports.runs import rating_summary
from sparring.runs.folder import misfit
from sparring.runs.hardware import cpu_fallback
from sparring.runs.model_file import StoredModel
from sparring.runs.ratings import RECENT_RATINGS, read_ratings, spread_ratings
from sparring.runtime.bus.client import LONGEST_BLOCK_MS
from sparring.runtime.bus.presence import announce_rating
from sparring.runtime.bus.weights import WeightStream
from sparring.runtime.machine import cpu_limit
from sparring.runtime.outages import Outages
from sparring.runtime.reports import as_dict
from sparring.training.attachment import Attachment
from sparring.training.evaluator.archive import Archive
from sparring.training.evaluator.elo_curve import elo_curve
from sparring.training.evaluator.game_jobs import GameJobs, players_of
from sparring.training.evaluator.jobs import OPEN, JobBook
from sparring.training.evaluator.pace import DutyCycle
from sparring.training.evaluator.rating import available_opponents, rate
from sparring.training.evaluator.weights import published_model
from sparring.v1.results_pb2 import EloCurve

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
        if attachment.settings.serves_on_gpu() and (warning := cpu_fallback(attachment.settings)):
            log.warning(warning)
        available_opponents(attachment.settings, engines)
        self._attachment = attachment
        self._settings = attachment.settings
        self._engines = engines
        self._stop = stop
        self._weights = WeightStream(attachment.keys)
        self._archive = Archive(folder, attachment.keys.run_id)
        self.ratings = read_ratings(folder)
        self._jobs = jobs
        self.games = GameJobs(self._settings, engines, llms, self._archive, self._weights)

    def rate_new_versions(self) -> None:
        outages = Outages(self._stop)
        seen = self.ratings[-1].version if self.ratings else 0
        while not self._stop.is_set():
            with outages.endured():
                version = self._weights.wait_for_newer(seen, LONGEST_BLOCK_MS)
                if not version:
                    continue
                try:
                    if not self._archive.has_begun(self._settings):
                        version = self._begin(seen) or version
                    elif self._settings.evaluation.share:
                        self._rate(published_model(self._weights, version))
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

    def do_jobs(self) -> None:
        self._jobs.work_through(self.games.do, "match", "tournament", "exploit")

    def elo_curve(self) -> EloCurve:
        return elo_curve(spread_ratings(self._archive.folder))

    def _begin(self, seen: int) -> int:
        """Keep the run's oldest version on offer as `first`. Returns the last one looked at."""
        for version in self._weights.versions():
            if version > seen:
                model = published_model(self._weights, version)
                seen = version
                if not misfit(model.settings, self._settings):  # else it started over
                    self._archive.begin(model)
                    break
        return seen

    def _rate(self, model: StoredModel) -> None:
        evaluation = self._settings.evaluation
        models = model.predictor(self._settings.services.device).models.values()
        on_cpu = all(part.device == "cpu" for part in models)
        pace = DutyCycle(evaluation.share * (cpu_limit() if on_cpu else 1), self._stop)
        with RATING_SECONDS.time():
            rating = rate(model, self._archive, self._engines, pace.on_progress)
        RATED.set(model.version)
        self.ratings = [*self.ratings, rating][-RECENT_RATINGS:]
        log.info("version %d: %s", model.version, rating_summary(rating), extra=as_dict(rating))
        waiting = [job for job in self._jobs.all() if job.state in OPEN]
        in_use = {text.partition(":")[0] for job in waiting for text in players_of(job)}
        self._archive.prune(evaluation.keep, in_use)
