"""How many processes and threads a run gets on a machine, where its settings say `auto`."""

import math
from typing import NamedTuple

from sparring.errors import counted
from sparring.runs.settings import AUTO, Settings
from sparring.runtime.machine import cores, memory_limit

MB = 2**20
REPLICA_BYTES, MEMORY_SHARE = 350 * MB, 0.5  # a process before its games; the replicas' share
MOST_REPLICAS = 48  # of each kind. One Redis and one learner can use no more
CORES_A_SPARE = 12  # one in so many is left for Redis and the evaluator
GPUS_A_RANK, SELFPLAY_A_GPU = 4, 4
CORES_A_BATCH, MOST_BATCHES = 3, 4  # that one inference replica evaluates at once, on a CPU
GPU_BATCHES = 2  # the host prepares one while the GPU computes the other


class Sizing(NamedTuple):
    cores: int
    gpus: int
    selfplay: int  # replicas
    inference: int
    learners: int  # ranks
    threads: int  # of each rank

    def line(self) -> str:
        machine = counted(self.cores, "core")
        if self.gpus:
            machine += f" and {counted(self.gpus, 'GPU')}"
        learner = "a learner" if self.learners == 1 else f"{self.learners} learner ranks, each"
        return (
            f"plan for {machine}: {counted(self.selfplay, 'selfplay replica')}, "
            f"{counted(self.inference, 'inference replica')}, "
            f"and {learner} with {counted(self.threads, 'thread')}"
        )

    def inference_gpu(self, replica: int) -> int:
        """Those after the learner's, or on a small machine the last."""
        first = min(self.learners, self.gpus - 1)
        return first + replica % (self.gpus - first)


def size_run(settings: Settings, gpus: int = 0, learners: int | None = None) -> Sizing:
    """`gpus` are those that the run will use."""
    services, demand = settings.services, settings.demand()
    have = services.cores or cores()
    if not learners:
        learners = max(gpus // GPUS_A_RANK, 1) if demand.scales_by_rank else 1
    threads = services.threads
    if threads == AUTO:
        threads = max(min(round(have * demand.learner_share / learners), demand.most_threads), 1)
    spare = max(have - threads * learners - have // CORES_A_SPARE, 1)
    selfplay, inference = spare * demand.selfplay_share, spare * (1 - demand.selfplay_share)
    if demand.lane_fills_a_core:
        selfplay, inference = selfplay / services.lanes, 1
    elif gpus and demand.fills_a_gpu:
        inference = max(gpus - learners, 1)
        selfplay = min(max(spare - inference, 1), SELFPLAY_A_GPU * inference)
    elif gpus and settings.serves_on_gpu():  # a replica's one thread is full long before the GPU is
        inference = min(inference, SELFPLAY_A_GPU * gpus)
        selfplay = spare - inference
    lanes = services.lanes * settings.build_algorithm().footprint().lane.bytes
    needed = REPLICA_BYTES * (selfplay + inference) + lanes * selfplay
    fitting = MEMORY_SHARE * memory_limit() / needed
    share = min(fitting, MOST_REPLICAS / max(selfplay, inference), 1)
    replicas, inference_replicas = services.replicas, services.inference_replicas
    if replicas == AUTO:
        replicas = math.ceil(share * selfplay)
    if inference_replicas == AUTO:
        inference_replicas = math.ceil(share * inference)
    return Sizing(have, gpus, replicas, inference_replicas, learners, threads)


def concurrent_batches(settings: Settings) -> int:
    """So that one inference replica, as Compose starts, can serve several selfplay replicas."""
    if settings.serves_on_gpu():
        return GPU_BATCHES
    if settings.services.inference_replicas != AUTO:
        return 1
    return max(min((settings.services.cores or cores()) // CORES_A_BATCH, MOST_BATCHES), 1)
