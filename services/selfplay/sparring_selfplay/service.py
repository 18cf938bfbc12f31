"""SelfplayService, and the replica's life from joining a run to leaving it."""

import contextlib
import logging
import threading

import grpc

from sparring.errors import UnavailableError
from sparring.runtime.bus.client import Client
from sparring.runtime.bus.presence import SELFPLAY, announce_replica, read_effort, withdraw_replica
from sparring.runtime.load import Load
from sparring.runtime.outages import Outages
from sparring.runtime.rpc.channel import target_of
from sparring.runtime.rpc.listener import Listener
from sparring.runtime.rpc.remote_predictor import RemotePredictor
from sparring.runtime.rpc.server import serving
from sparring.runtime.workers import running
from sparring.training.attachment import attach
from sparring.training.selfplay.lane import Lane
from sparring.v1 import selfplay_pb2 as pb
from sparring.v1.streams_pb2 import Replica

log = logging.getLogger(__name__)


class SelfplayService:
    def __init__(self, stop: threading.Event) -> None:
        self.run_id = ""
        self.lanes: list[Lane] = []
        self._stop = stop

    def GetStatus(
        self, request: pb.SelfplayServiceGetStatusRequest, _: grpc.ServicerContext
    ) -> pb.SelfplayServiceGetStatusResponse:
        version = max((lane.work_claim.version for lane in self.lanes), default=0)
        if self._stop.is_set():
            state = "draining"
        elif any(lane.waiting for lane in self.lanes):
            state = "waiting"
        else:
            state = "playing" if version else "starting"
        return pb.SelfplayServiceGetStatusResponse(
            run_id=self.run_id,
            state=state,
            version=version,
            samples=sum(lane.samples for lane in self.lanes),
            games=sum(lane.games for lane in self.lanes),
        )

    def Drain(self, request: pb.DrainRequest, _: grpc.ServicerContext) -> pb.DrainResponse:
        self._stop.set()
        return pb.DrainResponse()


def serve(
    listener: Listener, redis_url: str, run_id: str | None, inference: str, stop: threading.Event
) -> None:
    client, service, target = Client(redis_url), SelfplayService(stop), target_of(inference)
    with serving(pb.DESCRIPTOR.services_by_name["SelfplayService"], service, listener) as server:
        attachment = attach(client, run_id, stop)
        keys, outages = attachment.keys, Outages(stop)
        predictor = RemotePredictor(target, keys.run_id)
        lanes = attachment.settings.services.lanes
        load = Load(lanes)
        service.run_id = keys.run_id
        service.lanes = [Lane(attachment, predictor, load, stop) for _ in range(lanes)]
        with running(stop, *(lane.run for lane in service.lanes)):
            server.set_healthy()
            while not stop.is_set():
                with outages.endured():
                    trouble = max(lane.work_claim.trouble for lane in service.lanes)
                    beat = Replica(address=server.address, load=load.shares(), trouble=trouble)
                    announce_replica(keys, SELFPLAY, beat)
                    attachment.check_current()
                    effort = read_effort(keys) if attachment.settings.services.spend_surplus else {}
                    for lane in service.lanes:
                        lane.effort = effort
                        lane.work_claim.renew()
                    stop.wait(1)
        with contextlib.suppress(UnavailableError):
            withdraw_replica(keys, SELFPLAY, server.address)
        samples = sum(lane.samples for lane in service.lanes)
        log.info("drained after %d samples", samples, extra={"samples": samples})
