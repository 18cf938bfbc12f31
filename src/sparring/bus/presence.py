"""Who is there: the learner with its run's spec, selfplay replicas, and the latest rating."""

from sparring.bus.client import Client, RunKeys
from sparring.v1.results_pb2 import Rating
from sparring.v1.streams_pb2 import Replica, RunSpec

LEASE_SECONDS = 5


def announce_run(run: RunKeys, spec: RunSpec) -> None:
    """The learner repeats this to show that it is alive."""
    run.client.call("SET", run.key("spec"), spec.SerializeToString())
    run.client.call("SET", run.key("learner"), 1, "EX", LEASE_SECONDS)


def withdraw_run(run: RunKeys) -> None:
    run.client.call("DEL", run.key("learner"))


def live_runs(client: Client) -> list[str]:
    return [key.split(":")[1] for key in client.keys(RunKeys(client, "*").key("learner"))]


def read_spec(run: RunKeys) -> RunSpec | None:
    data = run.client.call("GET", run.key("spec"))
    return RunSpec.FromString(data) if data else None


def announce_replica(run: RunKeys, replica: Replica) -> None:
    key = run.key(f"replica:{replica.address}")
    run.client.call("SET", key, replica.SerializeToString(), "EX", LEASE_SECONDS)


def withdraw_replica(run: RunKeys, address: str) -> None:
    run.client.call("DEL", run.key(f"replica:{address}"))


def live_replicas(run: RunKeys) -> list[Replica]:
    keys = run.client.keys(run.key("replica:*"))
    records = run.client.call("MGET", *keys) if keys else []
    return [Replica.FromString(record) for record in records if record]


def announce_rating(run: RunKeys, rating: Rating) -> None:
    run.client.call("SET", run.key("rating"), rating.SerializeToString())


def latest_rating(run: RunKeys) -> Rating | None:
    data = run.client.call("GET", run.key("rating"))
    return Rating.FromString(data) if data else None
