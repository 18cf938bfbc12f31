"""The learner's side of Redis, played by the test."""

from sparring.runtime.bus.client import RunKeys
from sparring.runtime.bus.experience import ExperienceStream
from sparring.runtime.bus.presence import Lease
from sparring.runtime.bus.weights import WeightStream
from sparring.v1.streams_pb2 import RunSpec


class StandInLearner:
    def __init__(self, redis, settings, run_id="test"):
        self.keys = RunKeys(redis.client, run_id)
        self.weights, self.experience = WeightStream(self.keys), ExperienceStream(self.keys)
        self.experience.open()
        spec = RunSpec(format=1, run_id=run_id, settings=settings.model_dump_json())
        Lease(self.keys, spec, b"the test").renew()
        redis.client.call("PERSIST", self.keys.key("learner"))

    def publish(self, model):
        self.weights.publish(model.version, model.encode())
