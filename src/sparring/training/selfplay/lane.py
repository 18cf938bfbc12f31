"""One batch of games or traversals, from the first move to Redis."""

import logging
import threading
import time
import uuid

from prometheus_client import Counter

from sparring.algorithms.algorithm import Experience, SteerableActor
from sparring.algorithms.trainer import Effort
from sparring.errors import UnitError
from sparring.runtime.bus.experience import ExperienceStream
from sparring.runtime.bus.work import WorkStream
from sparring.runtime.load import HELD, Load
from sparring.runtime.outages import RETRY_SECONDS, Outages
from sparring.runtime.rpc.remote_predictor import RemotePredictor
from sparring.runtime.wire import pack
from sparring.training.attachment import Attachment
from sparring.training.selfplay.work_claim import WorkClaim
from sparring.v1.streams_pb2 import Chunk

PARTING_SECONDS = 4.0

SAMPLES = Counter("sparring_sent_samples", "That Redis accepted.")
GAMES = Counter("sparring_sent_games", "Or traversals.")
BYTES = Counter("sparring_sent_bytes", "Of those chunks.")

log = logging.getLogger(__name__)


class Lane:
    """A replica runs several, so that one searches while another waits for the network."""

    def __init__(
        self, attachment: Attachment, predictor: RemotePredictor, load: Load, stop: threading.Event
    ) -> None:
        self.samples = self.games = self._sequence = 0
        self.waiting = False
        self.effort: Effort = {}  # as the learner last asked
        self.work_claim = WorkClaim(WorkStream(attachment.keys), predictor, load, stop)
        self._load = load
        self._attachment = attachment
        self._stop = stop
        self._stream = ExperienceStream(attachment.keys)
        self._outages = Outages(stop)
        self._id = uuid.uuid4()

    def run(self) -> None:
        settings = self._attachment.settings
        # The id is in the seed so that no two lanes, here or after a restart, play the same games.
        seed = [settings.seed, self._id.int]
        actor = settings.build_algorithm().actor(self.work_claim, seed, self.work_claim.take_unit)
        steerable = actor if isinstance(actor, SteerableActor) else None
        while not self._stop.is_set():
            if steerable:
                steerable.steer(self.effort)
            with self._outages.endured():
                done = False
                try:
                    if experience := actor.step():
                        done = self._hand_in(experience)
                except UnitError as error:
                    log.warning("dropped an entry of the work stream: %s", error)
                    done = True
                finally:
                    self.work_claim.clear(done=done)

    def _hand_in(self, experience: Experience) -> bool:
        self._sequence += 1
        chunk = Chunk(
            run_id=self._attachment.keys.run_id,
            producer=self._id.hex,
            sequence=self._sequence,
            samples=experience.samples,
            version=self.work_claim.version,
        )
        pack(experience.arrays, chunk.arrays)
        with self._load.doing(HELD):
            if not (self._deliver(chunk) or self._deliver_while_stopping(chunk)):
                return False
        SAMPLES.inc(experience.samples)
        GAMES.inc(experience.games)
        BYTES.inc(chunk.ByteSize())
        self.samples += experience.samples
        self.games += experience.games
        return True

    def _deliver(self, chunk: Chunk) -> bool:
        """A retry may write the chunk twice; the learner drops the repeat."""
        limit = self._attachment.settings.services.max_backlog
        while not self._stop.is_set():
            with self._outages.endured():
                self.waiting = not self._stream.offer(chunk, limit)
                if not self.waiting:
                    return True
                self._stop.wait(RETRY_SECONDS)
        return False

    def _deliver_while_stopping(self, chunk: Chunk) -> bool:
        deadline, outages = time.monotonic() + PARTING_SECONDS, Outages(threading.Event())
        while time.monotonic() < deadline:
            with outages.endured():
                if self._stream.offer(chunk, max_backlog=0):
                    return True
                time.sleep(RETRY_SECONDS)
        log.warning("Redis did not accept the last %d samples", chunk.samples)
        return False
