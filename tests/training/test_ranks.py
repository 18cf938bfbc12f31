import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from safetensors.numpy import load_file
from torch.distributed.run import parse_args

from sparring.runs.status import find_status
from sparring.runtime.rpc.listener import LOOPBACK, Listener, free_port
from tests.commands import command
from tests.launcher import Launcher, is_alive
from tests.processes import eventually, ranks_of
from tests.slow import ONLY_IN_TEST_FAULTS

ROOT = Path(__file__).parents[2]


def test_two_ranks_hold_the_same_weights_and_train_as_one_does(tmp_path):
    group = {"WORLD_SIZE": "2", "MASTER_ADDR": LOOPBACK, "TORCHELASTIC_RESTART_COUNT": "0"}
    group["MASTER_PORT"] = str(free_port(Listener(LOOPBACK, 0)))
    ranks = [
        subprocess.Popen(
            [sys.executable, "-m", "tests.networks.two_ranks", tmp_path],
            env=os.environ | group | {"RANK": rank, "LOCAL_RANK": rank},
            cwd=ROOT,
        )
        for rank in "01"
    ]
    try:
        assert [rank.wait(200) for rank in ranks] == [0, 0]
    finally:
        for rank in ranks:
            rank.kill()
    first, second = (np.load(tmp_path / f"seen-{rank}.npy") for rank in (0, 1))
    assert len(np.unique(first, axis=0)) > 15
    assert np.array_equal(first, second)
    for name in ("resnet", "sparse", "leduc"):
        alone, shared = (load_file(tmp_path / f"{name}-{label}") for label in ("alone", "shared"))
        assert alone.get("metric.rollbacks", 1) == 1
        for key, array in alone.items():
            assert np.allclose(shared[key], array, atol=1e-4, rtol=1e-3), (name, key)


def test_launched_ranks_agree_to_do_without_nccl_with_too_few_gpus_and_stay_on_loopback(tmp_path):
    program = [sys.executable, "-m", "tests.networks.launched_ranks", tmp_path]
    variables = {name: value for name, value in os.environ.items() if "SOCKET_IFNAME" not in name}
    subprocess.run(program, cwd=ROOT, env=variables, check=True, timeout=200)
    for rank in (0, 1):
        choices = json.loads((tmp_path / f"{rank}.json").read_text())
        assert choices == {"nccl": False, "sum": 2, "interface": "lo"}


@ONLY_IN_TEST_FAULTS
def test_a_dead_rank_restarts_the_group_and_any_number_of_ranks_resumes(tmp_path):
    run = tmp_path / "run"
    with Launcher(run, "evaluation.share=0", flags=["--learners", 2]) as launcher:
        steps = eventually(lambda: launcher.status().metrics.get("steps"))
        ranks = ranks_of(launcher.process)
        for process in [*ranks.values(), ranks[0].parent()]:
            listening = [c.laddr.ip for c in process.net_connections() if c.status == "LISTEN"]
            assert all(address.endswith(LOOPBACK) for address in listening)
        ranks[1].kill()
        eventually(lambda: not is_alive(ranks[0]))
        eventually(lambda: launcher.status().metrics.get("steps", 0) > steps + 30)
        launcher.interrupt()
    before = find_status(str(run))
    assert before.lost_samples == 0
    command("train", "xiangqi", "--run", run, "--port", 0, "--samples", before.samples + 500)
    assert find_status(str(run)).metrics["steps"] > before.metrics["steps"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["holdem-blueprint"], "mccfr has no gradients to share"),
        (["leduc", "--set", "training.batch_size=3"], "too few for 2 learners"),
    ],
)
def test_ranks_with_nothing_to_share_are_refused(words, cause, tmp_path):
    refusal = command("train", *words, "--run", tmp_path / "run", "--learners", 2, status=2)
    assert cause in refusal.stderr
    assert not (tmp_path / "run").exists()


def test_torchrun_leaves_the_learner_its_flags_in_the_manual_and_the_overlay():
    def container(name):
        manifests = yaml.safe_load_all((ROOT / "deploy" / name / "learner.yaml").read_text())
        workload = next(found for found in manifests if found["kind"] == "StatefulSet")
        return workload["spec"]["template"]["spec"]["containers"][0]

    manual = re.search("^torchrun [^`]*", (ROOT / "docs/operating.md").read_text(), re.MULTILINE)[0]
    overlay = " ".join(container("ranks")["command"] + container("base")["args"])
    for line in (manual.replace("\\", ""), re.sub(r"\$\(\w+\)", "1", overlay)):
        parsed = parse_args(line.split()[1:])
        assert parsed.training_script == "sparring"
        assert "--run" in parsed.training_script_args
