"""Real processes on one folder, each with a scripted server that it starts."""

import json
import os
import signal

import pytest

from benchmarks.toy_checkpoints import answer, write_checkpoint
from tests import forked
from tests.processes import eventually
from tests.sweeps import LAUNCH, SOLVE, logged, sweep, write_bundle

BUILDER = "import uuid; open('id.txt', 'w').write(uuid.uuid4().hex)"
TASKS, SAMPLES = 7, 3
EPISODES = 2 * (TASKS - 1) * SAMPLES


class Cluster:
    def __init__(self, folder):
        tasks = {f"t{n}": {"builder": BUILDER} for n in range(TASKS - 1)}
        self.bundle = write_bundle(folder / "bundle", **tasks, broken={"builder": "1 / 0"})
        self.output, self.log, self.nodes = folder / "out", folder / "log", []
        self.models = [
            write_checkpoint(folder / name, script, seconds=0.1, log=str(self.log))
            for name, script in (("step_1", {"t1": [answer()]} | SOLVE), ("step_2", SOLVE))
        ]

    def start(self, rank, *flags, variable="VC_TASK_INDEX", count=3):
        words = ["eval", "run", "--json", "--tasks", self.bundle, "--output", self.output]
        words += ["--launch", LAUNCH, "--swap", "--samples", SAMPLES, "--set", "workers=1", *flags]
        words += [word for model in self.models for word in ("--model", model)]
        variables = os.environ | {"INFER_NNODES": str(count), variable: str(rank)}
        printed = self.log.with_name(f"printed-{len(self.nodes)}")
        said = self.log.with_name(f"said-{len(self.nodes)}")
        with printed.open("w") as stdout, said.open("w") as stderr:
            node = forked.start(*words, env=variables, stdout=stdout, stderr=stderr)
        node.printed, node.said = printed, said
        self.nodes.append(node)
        return node

    def recorded(self):
        return len(list(self.output.glob("*/step_1/data_t*")))


@pytest.fixture
def cluster(tmp_path):
    yield (made := Cluster(tmp_path))
    for node in made.nodes:
        node.kill()
        node.wait()


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    one = Cluster(tmp_path_factory.mktemp("alone"))
    return scores(sweep(one.bundle, one.output, *one.models, samples=SAMPLES))


def scores(report):
    keys = ("name", "mean_score", "task_scores", "scored", "unscored_by_cause", "stop_reasons")
    return [[model[key] for key in keys] for model in report["models"]], report["floor"]


def ended(node, status=0):
    node.wait(200)
    printed, said = node.printed.read_text(), node.said.read_text()
    assert node.returncode == status, said
    return (said if status else json.loads(printed)), said


def test_three_ranks_give_the_scores_of_one_and_do_nothing_twice(cluster, alone):
    variables = ("VC_TASK_INDEX", "SLURM_PROCID", "JOB_COMPLETION_INDEX")
    nodes = [cluster.start(rank, variable=name) for rank, name in enumerate(variables)]
    assert [scores(ended(node)[0]) for node in nodes] == [alone] * 3
    assert scores(json.loads((cluster.output / "report.json").read_text())) == alone
    requests = logged(cluster.log, "request")
    assert len(requests) == 2 * EPISODES - SAMPLES
    assert len({request["port"] for request in requests}) == 3
    built = cluster.output.glob("*/step_1/*/workspace_after/id.txt")
    assert len({path.read_text() for path in built}) == TASKS - 1


def test_a_killed_leaders_samples_are_taken_over_and_a_stalled_nodes_not_recorded_twice(
    cluster, alone
):
    leader, stalled, last = (
        cluster.start(rank, "--set", "vllm.node_timeout=4") for rank in range(3)
    )
    eventually(lambda: cluster.recorded() >= EPISODES // 4)
    leader.kill()
    stalled.send_signal(signal.SIGSTOP)
    report, said = ended(last)
    assert (scores(report), report["failures"], "taking over" in said) == (alone, {}, True)
    before = {path: path.read_bytes() for path in cluster.output.glob("*/step_1/*/trajectory.json")}
    stalled.send_signal(signal.SIGCONT)
    assert scores(ended(stalled)[0]) == alone
    assert {path: path.read_bytes() for path in before} == before
    assert len(before) == EPISODES


def test_nodes_that_were_given_other_settings_or_one_rank_are_refused(cluster):
    first = cluster.start(0, "--set", "vllm.node_timeout=300", count=2)
    eventually(lambda: (cluster.output / ".sparring/nodes/0.json").exists())
    assert "each node needs a rank of its own" in ended(cluster.start(0, count=2), 2)[1]
    assert "another sweep is writing" in ended(cluster.start(0, count=1), 2)[1]
    other = cluster.start(1, "--set", "sampling.temperature=0.5", count=2)
    assert all("was given other settings" in ended(node, 2)[1] for node in (first, other))
    assert not cluster.recorded()
