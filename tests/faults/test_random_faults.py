"""Seeded faults. SPARRING_TEST_FAULTS says how many, and SPARRING_TEST_SEED which."""

import contextlib
import os
import random
import signal
import threading
import time
import zlib
from collections import Counter

import numpy as np
import psutil
import pytest
import safetensors.numpy

from sparring.runs.checkpoints import version_name
from sparring.runs.folder import RunFolder, find_model
from sparring.runtime.wire import unpack
from sparring.v1.learner_pb2 import PauseRequest, SaveCheckpointRequest
from tests.builders import TINY_HOLDEM, LocalDeepCfr
from tests.cluster import Cluster
from tests.faults.journal import accepted_chunks
from tests.processes import eventually, ranks_of

VICTIMS = ("learner", "inference", "selfplay", "evaluator", "redis")
KINDS = [*((how, who) for how in ("kill", "stop") for who in VICTIMS), ("checkpoint", "learner")]
RANK_KINDS = [(how, who) for how in ("kill", "stop") for who in ("rank 0", "rank 1", "redis")]
FAULTS = int(os.environ.get("SPARRING_TEST_FAULTS", len(KINDS)))
SEED = int(os.environ.get("SPARRING_TEST_SEED", 0))
STOP_SECONDS = 10
CATCHES = 20  # tries at stopping the learner at a random point of a checkpoint
EXPECTED_REFUSALS = {
    "a repeat",
    "a work unit that is not open",
    "made with the wrong weight version",
}
WHOLE_JOURNAL = ("--auto-aof-rewrite-percentage", "0")

LONG = pytest.mark.skipif(len(KINDS) >= FAULTS, reason="`make test-faults` adds faults of ranks")
with_ranks = pytest.mark.parametrize("learners", [1, pytest.param(2, marks=LONG)])

pytestmark = pytest.mark.timeout(400 + 30 * FAULTS)


def is_stopped(process):
    """In every thread, since any of them may be the one that writes."""
    threads = psutil.Process(process.pid).threads() if psutil.LINUX else []
    ids = {process.pid, *(thread.id for thread in threads)}
    with contextlib.suppress(psutil.NoSuchProcess):
        return all(psutil.Process(number).status() == psutil.STATUS_STOPPED for number in ids)
    return False


class Rank:
    """One rank of the learner. Its death ends the group, which is then started again."""

    def __init__(self, learner, number):
        self._learner, self._number = learner, number
        self.start = learner.start

    @property
    def process(self):
        return eventually(lambda: ranks_of(self._learner.process).get(self._number))

    def kill(self):
        self.process.kill()
        assert self._learner.process.wait(120) == 1


class Gremlin:
    """Some faults find the run in full flow, and others overlap the last one's recovery."""

    def __init__(self, cluster, kinds):
        self.cluster, self.made, self._kinds = cluster, Counter(), kinds
        self._victims = cluster.services | {"redis": cluster.redis}
        self._victims |= {f"rank {number}": Rank(cluster.learner, number) for number in (0, 1)}
        self._rng, self._alarms = random.Random(SEED), {}

    def run(self):
        self.cluster.advances()
        while self.made.total() < FAULTS:
            kinds = self._rng.sample(self._kinds, len(self._kinds))
            if len(KINDS) >= FAULTS:  # a short run has time only for stops that overlap
                kinds.sort(key=lambda kind: kind[0] == "stop")
            for how, who in kinds:
                self._wake(who)
                getattr(self, how)(self._victims[who], who)
                self.made[how, who] += 1
                time.sleep(self._rng.uniform(0, 1))
                if self._rng.random() < 0.6 and (len(KINDS) < FAULTS or how != "stop"):
                    self._recover()
        self._recover()

    def kill(self, victim, who):
        if who.startswith("rank"):  # a stopped rank would be gone before its alarm
            self._wake("rank 0")
            self._wake("rank 1")
        victim.kill()
        victim.start()

    def stop(self, victim, who):
        victim.process.send_signal(signal.SIGSTOP)
        alarm = threading.Timer(STOP_SECONDS, victim.process.send_signal, [signal.SIGCONT])
        self._alarms[who] = alarm
        alarm.start()

    def checkpoint(self, learner, who):
        self._recover()
        for _ in range(CATCHES):
            if self._caught_saving(learner):
                return self.kill(learner, who)
            learner.process.send_signal(signal.SIGCONT)
        return self._kill_before_the_first_file(learner)

    def _kill_before_the_first_file(self, learner):
        """Where the disk is too quick to catch it, a pipe in that file's place holds it up."""
        run = self.cluster.folder.path
        learner.stub.Pause(PauseRequest())
        name = version_name(self.cluster.status().version + 1)
        os.mkfifo(pipe := run / f"memory/{name}.safetensors.partial")
        saving = learner.stub.SaveCheckpoint.future(SaveCheckpointRequest(), timeout=60)
        eventually(lambda: (run / f"checkpoints/{name}.partial").exists())
        assert not saving.done()
        learner.kill()
        pipe.unlink()
        learner.start()

    def _caught_saving(self, learner):
        folder = self.cluster.folder.path / "checkpoints"

        def half_written():
            names = sorted(os.listdir(folder))  # noqa: PTH208
            return names[-1].endswith(".partial") and names[-1] not in old

        old = set(os.listdir(folder))  # noqa: PTH208
        saving = learner.stub.SaveCheckpoint.future(SaveCheckpointRequest(), timeout=60)
        while not saving.done() and not half_written():
            time.sleep(0.0002)
        time.sleep(self._rng.uniform(0, 0.004))
        learner.process.send_signal(signal.SIGSTOP)
        eventually(lambda: is_stopped(learner.process))
        return half_written()

    def _wake(self, who):
        with contextlib.suppress(KeyError):
            self._alarms.pop(who).join()

    def _recover(self):
        for who in self._victims:
            self._wake(who)
        self.cluster.advances()


def after_faults(home, preset, *changes, learners=1):
    """The last checkpoint, and every chunk that Redis accepted."""
    with Cluster(home, preset, *changes, redis_flags=WHOLE_JOURNAL, learners=learners) as cluster:
        cluster.add_evaluator()
        replicas = [cluster.selfplay, cluster.add_replica("selfplay-2")]
        (gremlin := Gremlin(cluster, KINDS if learners == 1 else RANK_KINDS)).run()
        for service in (*replicas, cluster.learner):
            service.stop()
    _, manifest = cluster.folder.checkpoints.verified_newest()
    progress, accepted = manifest.progress, list(accepted_chunks(cluster.redis.folder))
    print(
        f"{preset} on {learners} ranks, seed {SEED}: {gremlin.made.total()} faults; Redis accepted "
        f"{len(accepted)} chunks; the learner ingested {progress.chunks}, and refused "
        f"{progress.refused}"
    )
    assert "resumed from" in cluster.learner.log.read_text()
    assert progress.refused.keys() <= EXPECTED_REFUSALS
    assert progress.chunks > gremlin.made.total()
    assert progress.chunks + sum(progress.refused.values()) == len(accepted)
    assert progress.lost_samples == 0
    return manifest, accepted


@with_ranks
def test_alphazeros_memory_holds_every_accepted_chunk_once_and_in_order(tmp_path, learners):
    changes = ["training.window=100000000", "training.samples_per_insert=1", "services.lanes=1"]
    changes += ["training.steps_per_version=25", "checkpoints.every_versions=5"]
    changes += ["selfplay.material_weight=0"]  # which the learner would mix into the values
    manifest, accepted = after_faults(
        tmp_path, "xiangqi", *changes, "services.max_backlog=5000", learners=learners
    )
    distinct = {(chunk.producer, chunk.sequence): chunk for chunk in accepted}
    assert Counter(manifest.progress.refused) == Counter(
        {"a repeat": len(accepted) - len(distinct)}
    )
    segments = [safetensors.numpy.load_file(tmp_path / "run/memory" / n) for n in manifest.memory]
    sent = [unpack(chunk.arrays) for chunk in distinct.values()]
    for name in ("observations", "values", "moves"):
        kept, made = (np.concatenate([part[name] for part in parts]) for parts in (segments, sent))
        assert np.array_equal(kept, made)


@with_ranks
def test_deep_cfr_ingests_each_unit_once_with_the_deals_of_a_calm_run(tmp_path, learners):
    changes = ["traversal.traversals=400", "traversal.unit=100", "checkpoints.every_versions=5"]
    changes += ["traversal.overlap=true"] * (learners == 1)  # which has more to save
    manifest, accepted = after_faults(tmp_path, "holdem", *changes, learners=learners)
    parts = (unpack(chunk.arrays) for chunk in accepted)
    deals = {tuple(part["unit"].tolist()): part["deals"].tobytes() for part in parts}
    barrier = manifest.trainer["barrier"]
    now = (barrier["iteration"], barrier["player"])
    done = sorted(unit for unit in deals if unit[:2] < now)
    assert len(done) == 4 * (2 * (now[0] - 1) + now[1]) <= manifest.progress.chunks <= len(done) + 4
    assert barrier["totals"]["traversals"] == 100 * len(done)
    assert barrier["totals"]["deals_crc"] == zlib.crc32(b"".join(map(deals.get, done)))
    calm = LocalDeepCfr("holdem", *TINY_HOLDEM, *changes)
    for unit in random.Random(SEED).sample(done, min(len(done), 2 * FAULTS)):
        assert calm.do(unit).arrays["deals"].tobytes() == deals[unit]


def test_mccfrs_tables_are_those_of_every_accepted_chunk_once_and_in_order(tmp_path):
    changes = ["holdem.stacks=[1000,1000]", "dealing.boards=40", "services.max_backlog=5000"]
    changes += ["training.deals_per_version=20000", "checkpoints.every_versions=5"]
    manifest, accepted = after_faults(tmp_path, "holdem-blueprint", *changes)
    assert manifest.progress.metrics["traversals"] == 4 * manifest.progress.samples
    model = find_model(str(run := tmp_path / "run"))
    calm = model.settings.build_algorithm().trainer(model.weights, "cpu", model.settings.seed)
    for chunk in {(chunk.producer, chunk.sequence): chunk for chunk in accepted}.values():
        calm.ingest(unpack(chunk.arrays))
    store = RunFolder(run).checkpoints
    saved, _ = store.trainer_state(store.paths()[-1], manifest)
    for name, table in calm.state().arrays.items():
        assert np.array_equal(table, saved.arrays[name])


def test_the_values_memory_holds_every_accepted_label_once_and_in_order(tmp_path):
    changes = ["holdem.stacks=[500,500]", "labels.blueprint_deals=1", "labels.spots_a_flop=8"]
    changes += ["labels.turns_first=0", "preflop.flops_first=1", "preflop.decks=2"]
    changes += ["values.spots_a_version=2", "checkpoints.every_versions=5", "services.lanes=1"]
    manifest, accepted = after_faults(tmp_path, "holdem-search", *changes)
    distinct = {(chunk.producer, chunk.sequence): chunk for chunk in accepted}
    sent = [unpack(chunk.arrays) for chunk in distinct.values()]
    segments = [safetensors.numpy.load_file(tmp_path / "run/memory" / n) for n in manifest.memory]
    for name, count in (("gains", "spots"), ("flop.gains", "flop_spots")):
        made, kept = ([part[name] for part in parts if name in part] for parts in (sent, segments))
        assert manifest.progress.metrics[count] == len(made) > 0
        assert np.array_equal(np.concatenate(kept), np.concatenate(made))
    assert manifest.progress.metrics["preflop_rounds"] > 0
