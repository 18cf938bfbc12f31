"""Who is there: the learner with its spec and effort, the replicas, and the latest rating."""

import time
from collections.abc import Mapping
from dataclasses import dataclass

from sparring.errors import InputError, WrongRunError
from sparring.runtime.bus.client import Client, RunKeys
from sparring.runtime.wire import decoded
from sparring.v1.results_pb2 import Rating
from sparring.v1.streams_pb2 import Effort, Replica, RunSpec

LEASE_SECONDS = 5
SELFPLAY, INFERENCE = "replica", "inference"

RENEW = """
local holder = redis.call('GET', KEYS[1])
if holder and holder ~= ARGV[1] then return holder end
if redis.call('GET', KEYS[2]) ~= ARGV[2] then redis.call('SET', KEYS[2], ARGV[2]) end
redis.call('SET', KEYS[1], ARGV[1], 'EX', ARGV[3])
"""

WITHDRAW = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end"


@dataclass(frozen=True)
class Lease:
    """One learner's hold on a run. A folder's lock cannot keep out a copy of the folder."""

    run: RunKeys
    spec: RunSpec
    holder: bytes

    def renew(self) -> None:
        keys = self.run.key("learner"), self.run.key("spec")
        words = self.holder, self.spec.SerializeToString(), LEASE_SECONDS
        if rival := self.run.client.call("EVAL", RENEW, 2, *keys, *words):
            raise WrongRunError(self._refusal(rival))

    def wait_until_free(self) -> None:
        """Outlasts the lease of a learner that has died, and refuses a live one's."""
        deadline, key = time.monotonic() + LEASE_SECONDS + 1, self.run.key("learner")
        while (rival := self.run.client.call("GET", key)) not in (None, self.holder):
            if time.monotonic() > deadline:
                raise InputError(self._refusal(rival))
            time.sleep(0.1)

    def withdraw(self) -> None:
        self.run.client.call("EVAL", WITHDRAW, 1, self.run.key("learner"), self.holder)

    def _refusal(self, rival: bytes) -> str:
        return (
            f"run {self.run.run_id} is being trained on this Redis by another learner "
            f"({rival.decode(errors='replace'):.200}); stop one, or give it its own Redis"
        )


def live_runs(client: Client) -> list[str]:
    return [key.split(":")[1] for key in client.keys(RunKeys(client, "*").key("learner"))]


def read_spec(run: RunKeys) -> RunSpec | None:
    return decoded(RunSpec, run.client.call("GET", run.key("spec")))


def announce_replica(run: RunKeys, role: str, replica: Replica) -> None:
    key = run.key(f"{role}:{replica.address}")
    run.client.call("SET", key, replica.SerializeToString(), "EX", LEASE_SECONDS)


def withdraw_replica(run: RunKeys, role: str, address: str) -> None:
    run.client.call("DEL", run.key(f"{role}:{address}"))


def live_replicas(run: RunKeys, role: str = SELFPLAY) -> list[Replica]:
    keys = run.client.keys(run.key(f"{role}:*"))
    records = run.client.call("MGET", *keys) if keys else []
    replicas = (decoded(Replica, record) for record in records)
    return [replica for replica in replicas if replica]


def announce_effort(run: RunKeys, effort: Mapping[str, int]) -> None:
    run.client.call("SET", run.key("effort"), Effort(values=effort).SerializeToString())


def read_effort(run: RunKeys) -> dict[str, int]:
    return dict((decoded(Effort, run.client.call("GET", run.key("effort"))) or Effort()).values)


def announce_rating(run: RunKeys, rating: Rating) -> None:
    run.client.call("SET", run.key("rating"), rating.SerializeToString())


def latest_rating(run: RunKeys) -> Rating | None:
    return decoded(Rating, run.client.call("GET", run.key("rating")))
