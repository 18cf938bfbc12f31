"""Keeps one run's newest sound weights in the model slot, and tells the learner how that goes."""

import logging
import threading
import time

from prometheus_client import Counter, Gauge

from sparring.errors import AccessError, InputError
from sparring.runs.model_file import decode_model
from sparring.runs.sizing import concurrent_batches
from sparring.runtime.bus.client import LONGEST_BLOCK_MS
from sparring.runtime.bus.presence import INFERENCE, announce_replica
from sparring.runtime.bus.weights import WeightStream
from sparring.runtime.outages import Outages
from sparring.runtime.rpc.server import Server
from sparring.training.attachment import Attachment
from sparring.training.inference.batcher import Batcher
from sparring.training.inference.model_slot import ModelSlot
from sparring.v1.streams_pb2 import Replica

VERSION = Gauge("sparring_served_version", "The weight version being served.")
AGE = Gauge("sparring_weights_age_seconds", "Since it arrived.")
REFUSED = Counter("sparring_refused_versions", "Weight versions that arrived damaged.")

log = logging.getLogger(__name__)


class WeightSubscriber:
    def __init__(self, attachment: Attachment, server: Server, stop: threading.Event) -> None:
        self.id = attachment.keys.run_id
        self.game = attachment.settings.game_entry()
        self.algorithm = attachment.settings.build_algorithm()
        self.batcher = Batcher(
            attachment.settings.services.max_batch, concurrent_batches(attachment.settings)
        )
        self.slot = ModelSlot()
        self._attachment = attachment
        self._server = server
        self._stop = stop
        self._stream = WeightStream(attachment.keys)
        self._refused = 0

    def follow(self) -> None:
        outages, seen = Outages(self._stop), 0
        while not self._stop.is_set():
            with outages.endured():
                if version := self._stream.wait_for_newer(seen, LONGEST_BLOCK_MS):
                    self._take(version)
                    seen = version

    def send_heartbeats(self) -> None:
        outages = Outages(self._stop)
        while not self._stop.is_set():
            with outages.endured():
                load, address = self.batcher.load.shares(), self._server.address
                beat = Replica(address=address, load=load, refused_version=self._refused)
                announce_replica(self._attachment.keys, INFERENCE, beat)
                self._attachment.check_current()
                self._stop.wait(1)

    def _take(self, version: int) -> None:
        try:
            model = decode_model(self._stream.fetch(version), f"weight version {version}")
            if (model.run_id, model.version) != (self.id, version):
                raise InputError(f"it is version {model.version} of run {model.run_id}")
        except AccessError:
            raise
        except InputError as error:
            log.error("not serving version %d: %s", version, error, extra={"version": version})
            self._refused = version
            REFUSED.inc()
            return
        first = not self.slot.current
        self.slot.put(model.predictor(self._attachment.settings.services.device))
        if first:
            self._server.set_healthy()
            log.info("ready with version %d", version, extra={"version": version})
        arrived = time.monotonic()
        VERSION.set(version)
        AGE.set_function(lambda: time.monotonic() - arrived)
