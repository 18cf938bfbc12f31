"""A full disk, a cut checkpoint, huge weights, a rival and a busy port."""

import contextlib
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import numpy as np
import pytest

from sparring.runs.folder import RunFolder, find_model
from sparring.runtime.processes.die_with_parent import dying_with_parent
from sparring.runtime.wire import pack, unpack
from sparring.v1 import inference_pb2
from sparring.v1.evaluator_pb2_grpc import EvaluatorServiceStub
from sparring.v1.inference_pb2_grpc import InferenceServiceStub
from sparring.v1.learner_pb2 import SaveCheckpointRequest
from tests.builders import TINY_RUN, random_inputs
from tests.processes import (
    SPARRING,
    LearnerProcess,
    Service,
    eventually,
    program,
    set_flags,
    sparring,
)
from tests.slow import ONLY_IN_TEST_FAULTS


@contextlib.contextmanager
def small_disk(folder, megabytes):
    """A file system in a namespace of its own: the words that enter it, and its path from here."""
    folder.mkdir()
    script = f'mount -t tmpfs -o size={megabytes}m tmpfs "$0" && echo && exec sleep 600'
    command = dying_with_parent([program("unshare"), "-rm", "sh", "-c", script, str(folder)])
    with subprocess.Popen(command, stdout=subprocess.PIPE) as holder:
        try:
            if not holder.stdout.readline():
                pytest.skip("user namespaces are not allowed")
            enter = ["nsenter", f"--target={holder.pid}", "-U", "-m", "--preserve-credentials"]
            yield enter, Path(f"/proc/{holder.pid}/root{folder}")
        finally:
            holder.kill()


@ONLY_IN_TEST_FAULTS
def test_a_full_disk_ends_the_run_with_a_message_and_it_resumes_once_there_is_room(tmp_path):
    changes = [*TINY_RUN, "checkpoints.every_versions=2", "evaluation.share=0"]
    with small_disk(tmp_path / "disk", 400) as (enter, disk):
        words = ["train", "xiangqi", "--run", str(tmp_path / "disk/run"), "--port", "0"]
        command = [*enter, *SPARRING, *words, *set_flags(changes)]
        store = RunFolder(disk / "run").checkpoints
        with subprocess.Popen(
            dying_with_parent(command), stderr=subprocess.PIPE, text=True
        ) as launcher:
            eventually(lambda: len(store.paths()) >= 3 or launcher.poll())
            with (disk / "filler").open("wb", buffering=0) as filler:
                while launcher.poll() is None:
                    with contextlib.suppress(OSError):
                        while filler.write(bytes(2**16)):
                            pass
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        launcher.wait(0.01)
            complaint = launcher.stderr.read()
        assert launcher.returncode == 1
        assert "is full" in complaint
        assert "Traceback" not in complaint
        assert len(store.paths()) >= 3
        saved = store.verified_newest()[1].progress.samples
        (disk / "filler").unlink()
        subprocess.run(dying_with_parent([*command, "--samples", str(saved + 1000)]), check=True)
        progress = store.verified_newest()[1].progress
        assert (progress.samples >= saved + 1000, progress.lost_samples) == (True, 0)


def test_a_truncated_checkpoint_stops_the_run_and_the_one_before_loses_nothing(redis, tmp_path):
    with LearnerProcess(redis, run := tmp_path / "run") as learner:
        for sequence in (1, 2, 3):
            learner.send(sequence)
            learner.reaches(50 * sequence)
            newest = Path(learner.stub.SaveCheckpoint(SaveCheckpointRequest()).checkpoint.path)
        learner.kill()
        file, kept = newest / "trainer.safetensors", learner.folder.checkpoints.paths()
        file.write_bytes(file.read_bytes()[:1000])
        words = ["serve", "learner", "--run", run, "--redis", redis.url, "--port", 0]
        assert f"move {newest} out of the run" in sparring(*words, status=2).stderr
        assert learner.folder.checkpoints.paths() == kept

        shutil.move(newest, tmp_path)
        learner.start()
        learner.reaches(150)
        assert learner.status().lost_samples == 0


def test_a_learner_gives_way_to_a_rival_and_an_older_checkpoint_reports_what_it_missed(
    redis, tmp_path
):
    with LearnerProcess(redis, tmp_path / "run", "checkpoints.keep=9") as learner:
        for sequence in (1, 2, 3, 4):
            learner.send(sequence)
            learner.reaches(50 * sequence)
            learner.stub.SaveCheckpoint(SaveCheckpointRequest())
        version = learner.status().version

        redis.client.call("SET", learner.keys.key("learner"), "a rival", "EX", 3)
        assert learner.process.wait(60) == 1
        assert learner.weights.versions()[-1] == version
        for path in learner.folder.checkpoints.paths()[1:]:
            shutil.rmtree(path)
        learner.start()
        learner.reaches(100)
        assert (learner.status().lost_samples, learner.status().version > version) == (100, True)


def test_sighup_saves_and_a_run_that_has_learned_nothing_starts_over_with_other_settings(
    redis, tmp_path
):
    with LearnerProcess(redis, run := tmp_path / "run") as first:
        first.send(1)
        first.reaches(50)
        first.process.send_signal(signal.SIGHUP)
        assert first.process.wait(60) == 0
    saved = find_model(str(run))
    assert (saved.samples, saved.untrained) == (50, True)
    with (
        LearnerProcess(redis, run, "network.width=8") as second,
        Service("evaluator", EvaluatorServiceStub, redis, "--folder", run / "evaluator"),
    ):
        second.send(1, 2, 3, 4)
        second.reaches(200)
        eventually(lambda: (run / "evaluator/best.safetensors").exists())
    for model in (find_model(str(run)), find_model(f"{run}:best")):
        assert (model.settings.network.width, model.version > saved.version) == (8, True)


@pytest.mark.parametrize(
    ("width", "megabytes"), [(128, 12), pytest.param(512, 200, marks=ONLY_IN_TEST_FAULTS)]
)
def test_large_weights_reach_inference_in_parts(redis, tmp_path, width, megabytes):
    huge = ["network.kind=resnet", f"network.width={width}", "network.blocks=11"]
    with (
        Service("inference", InferenceServiceStub, redis) as inference,
        LearnerProcess(redis, tmp_path / "run", *huge) as learner,
    ):
        model = find_model(str(learner.folder.path))
        assert sum(array.nbytes for array in model.weights.values()) > megabytes * 1e6
        parts = redis.client.keys(learner.keys.key("part:*"))
        assert max(redis.client.call("STRLEN", key) for key in parts) <= 4_000_000
        request, inputs = inference_pb2.PredictRequest(model="policy_value"), random_inputs(2)
        pack(inputs, request.inputs)
        reply = unpack(eventually(lambda: inference.stub.Predict(request)).outputs)
    expected = model.predictor("cpu").predict("policy_value", inputs).outputs
    assert np.allclose(reply["logits"], expected["logits"], atol=1e-2)
    for folder in (learner.folder.path, redis.folder):
        shutil.rmtree(folder)


@pytest.mark.parametrize(
    "words",
    [
        "serve inference --port {}",
        "serve selfplay --metrics-port {}",
        "serve learner kuhn --run run --port {}",
        "train kuhn --run run --port 0 --metrics-port {}",
    ],
)
def test_a_port_in_use_is_named_and_no_run_is_begun(tmp_path, redis, words):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        given = [*words.format(port).split(), "--redis", redis.url]
        complaint = sparring(*given, status=2, cwd=tmp_path).stderr
    assert f":{port}: Address already in use; choose another {words.split()[-2]}" in complaint
    assert not (tmp_path / "run").exists()
