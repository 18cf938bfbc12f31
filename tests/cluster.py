"""Redis and the four services as processes that a test can break one by one."""

import contextlib

from sparring.runs.folder import RunFolder
from sparring.runtime.bus.client import RunKeys
from sparring.v1.evaluator_pb2_grpc import EvaluatorServiceStub
from sparring.v1.inference_pb2_grpc import InferenceServiceStub
from sparring.v1.learner_pb2 import LearnerServiceGetStatusRequest
from sparring.v1.learner_pb2_grpc import LearnerServiceStub
from sparring.v1.selfplay_pb2_grpc import SelfplayServiceStub
from tests.builders import TINY_BLUEPRINT, TINY_HOLDEM, TINY_RUN, TINY_SEARCH
from tests.processes import RedisServer, Service, eventually, set_flags

SMALL = {
    "xiangqi": TINY_RUN,
    "connect_four": [*TINY_RUN, "selfplay.max_plies=42"],
    "holdem": TINY_HOLDEM,
    "holdem-blueprint": TINY_BLUEPRINT,
    "holdem-search": TINY_SEARCH,
    "leduc": ["training.advantage_steps=4", "training.policy_steps=4", "evaluation.games=40"],
}


class Cluster(contextlib.ExitStack):
    def __init__(self, home, preset, *changes, redis_flags=(), installed_redis=False, learners=1):
        super().__init__()
        self.home, self.folder = home, RunFolder(home / "run")
        self.redis = RedisServer(home / "redis", *redis_flags, installed=installed_redis)
        self.callback(self.redis.kill)
        self.services = {}
        flags = [preset, "--run", self.folder.path, *set_flags([*SMALL[preset], *changes])]
        flags += ["--learners", learners]
        self.learner = self.add("learner", LearnerServiceStub, *flags)
        self.inference = self.add("inference", InferenceServiceStub)
        self.selfplay = self.add_replica("selfplay")
        self.keys = RunKeys(self.redis.client, eventually(self.status).run_id)

    def add(self, name, stub, *flags):
        log = self.home / f"{name}.log"
        service = Service(name.partition("-")[0], stub, self.redis, *flags, log=log)
        self.services[name] = self.enter_context(service)
        return service

    def add_replica(self, name, inference=None):
        target = inference or self.inference.address
        return self.add(name, SelfplayServiceStub, "--inference", target)

    def add_evaluator(self, *flags):
        folder = self.folder.evaluator
        return self.add("evaluator", EvaluatorServiceStub, "--folder", folder, *flags)

    def status(self):
        return self.learner.stub.GetStatus(LearnerServiceGetStatusRequest(), timeout=5)

    def check_alive(self):
        for name, service in self.services.items():
            log = service.log.read_text()
            assert service.process.poll() is None, f"{name} has ended: {log[-2000:]}"
            assert "Traceback" not in log, log[-4000:]

    def advances(self, versions=2):
        """Until the learner has caught up, and gone on with what self-play has made since."""

        def started():
            self.check_alive()
            return (now := self.status()).state != "starting" and now

        def written():
            return int(self.redis.client.call("HGET", self.keys.key("ledger"), "written") or 0)

        before = eventually(started, 300)
        earlier = eventually(lambda: (written(),))[0]
        eventually(lambda: started() and written() > earlier, 300)
        return eventually(
            lambda: (
                (now := started())
                and now.samples > before.samples
                and now.version >= before.version + versions
                and now
            )
        )
