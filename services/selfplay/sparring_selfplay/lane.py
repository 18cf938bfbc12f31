"""One batch of games, from the first move to Redis."""

import logging
import threading
import time
import uuid

from sparring.attachment import Attachment
from sparring.bus.experience import ExperienceStream
from sparring.errors import StoppedError
from sparring.outages import RETRY_SECONDS, Outages
from sparring.predictor import Interruptible, Predictor
from sparring.v1.streams_pb2 import Chunk
from sparring.wire import pack

PARTING_SECONDS = 4.0

log = logging.getLogger(__name__)


class Lane:
    """A replica runs several, so that one searches while another waits for the network."""

    def __init__(self, attachment: Attachment, predictor: Predictor, stop: threading.Event) -> None:
        self.samples = self.games = self.version = 0
        self.waiting = False
        self._attachment = attachment
        self._predictor = Interruptible(predictor, self._heed_stop)
        self._stop = stop
        self._stream = ExperienceStream(attachment.keys)
        self._outages = Outages(stop)
        self._id = uuid.uuid4()

    def run(self) -> None:
        settings, sequence = self._attachment.settings, 0
        # The id is in the seed so that no two lanes, here or after a restart, play the same games.
        actor = settings.build_algorithm().actor(self._predictor, [settings.seed, self._id.int])
        while not self._stop.is_set():
            experience = None
            with self._outages.endured():
                experience = actor.step()
            self.version = actor.version
            if not experience:
                continue
            sequence += 1
            chunk = Chunk(
                run_id=self._attachment.keys.run_id,
                producer=self._id.hex,
                sequence=sequence,
                samples=experience.samples,
                version=actor.version,
            )
            pack(experience.arrays, chunk.arrays)
            if self._deliver(chunk) or self._deliver_while_stopping(chunk):
                self.samples += experience.samples
                self.games += experience.games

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

    def _heed_stop(self) -> None:
        if self._stop.is_set():
            raise StoppedError("the replica is draining")
