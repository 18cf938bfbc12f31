"""vLLM is started with arguments that it accepts, and swaps weights as it wants them swapped."""

import os

import pytest

from benchmarks.toy_checkpoints import answer, call, write_checkpoint
from sparring.errors import InputError
from sparring.llm.checkpoints.checkpoint import Checkpoint
from sparring.llm.settings import VllmSettings
from sparring.llm.vllm.architecture import context_length
from sparring.llm.vllm.devices import Devices
from tests.commands import command
from tests.sweeps import LAUNCH, endpoint, logged, sweep, write_bundle

RIGHT = {"": [call("write_file", path="answer.txt", content="SECRET-42"), answer()]}
WRONG = {"": [answer()]}
LINEAR = {"rope_type": "linear", "factor": 2.0}


@pytest.fixture
def places(tmp_path):
    return write_bundle(tmp_path / "bundle", a={}), tmp_path / "out"


def test_the_arguments_fit_the_model_and_our_thread_limit_stays_ours(tmp_path, places):
    config = {"num_attention_heads": 9, "max_position_embeddings": 8192}
    config["rope_scaling"] = {"rope_type": "default", "rope_theta": 1e6}
    model = write_checkpoint(tmp_path / "m", WRONG, config=config, log=str(log := tmp_path / "log"))
    variables = {k: v for k, v in os.environ.items() if k != "OMP_NUM_THREADS"}
    flags = ["--tasks", places[0], "--output", places[1], "--model", model, "--launch", LAUNCH]
    command("eval", "run", *flags, "--no-score", env=variables | {"NPUS_PER_NODE": "2"})
    first, second = logged(log, "started")
    arguments = " ".join(first["started"])
    assert "--tensor-parallel-size 1 --max-model-len 8192 --max-num-seqs 32 " in arguments
    assert first["threads"] is second["threads"] is None


@pytest.mark.parametrize(
    ("config", "size"),
    [
        ({"num_attention_heads": 32, "num_key_value_heads": 2}, 4),
        ({"num_attention_heads": 14, "num_key_value_heads": 2}, 2),
        ({"num_attention_heads": 12, "num_key_value_heads": 3}, 1),
        ({"text_config": {"num_attention_heads": 8, "linear_num_key_heads": 6}}, 2),
    ],
)
def test_by_default_a_replica_has_as_many_devices_as_the_heads_allow(tmp_path, config, size):
    checkpoint = Checkpoint("m", write_checkpoint(tmp_path, {}, config=config))
    assert Devices(VllmSettings(devices=8)).tensor_parallel(checkpoint) == size


def test_an_infer_tp_that_the_heads_do_not_allow_is_refused(tmp_path, places):
    model = write_checkpoint(tmp_path / "m", WRONG, config={"num_attention_heads": 9})
    with pytest.raises(InputError, match=r"m: its num_attention_heads is 9.* change INFER_TP"):
        sweep(*places, model, vllm={"devices": 2, "tensor_parallel": 2})
    assert not places[1].exists()


@pytest.mark.parametrize(
    ("config", "length"),
    [
        ({"rope_scaling": None}, 4096),
        ({"rope_scaling": {"type": "linear", "factor": 2.0}}, 8192),
        ({"rope_scaling": {"rope_type": "default"}}, 4096),
        ({"rope_scaling": {"rope_type": "yarn", "factor": 4.0}}, 4096),
        ({"rope_parameters": {"rope_type": "default", "rope_theta": 1e6}}, 4096),
        ({"rope_parameters": LINEAR}, 8192),
        ({"rope_parameters": {"full_attention": LINEAR, "sliding_attention": {}}}, 8192),
        ({"rope_parameters": LINEAR, "model_type": "gemma3_text"}, 4096),
        ({"seq_length": 1024}, 1024),
    ],
)
def test_the_context_is_the_one_that_vllm_derives(config, length):
    assert context_length({"max_position_embeddings": 4096} | config) == length


def test_a_swap_is_made_while_paused_and_a_failed_one_leaves_an_endpoint_running(tmp_path, places):
    log = str(tmp_path / "log")
    served = write_checkpoint(tmp_path / "served", WRONG, log=log)
    refused = write_checkpoint(tmp_path / "refused", RIGHT, refuse_swap=True)
    with endpoint(served, "served") as url:
        swapping = {"endpoints": [url], "swap": "always"}
        assert "cannot swap" in sweep(*places, refused, vllm=swapping)["failures"]["refused"]
        assert not sweep(*places, served, vllm={"endpoints": [url], "retries": 0})["failures"]
    assert [line["paused"] for line in logged(tmp_path / "log", "reload")] == [True]


def test_a_server_that_cannot_pause_is_swapped_all_the_same(tmp_path, places):
    old = write_checkpoint(
        tmp_path / "old", WRONG, without=["/pause", "/resume", "/weight_checker"]
    )
    new = write_checkpoint(tmp_path / "new", RIGHT)
    report = sweep(*places, old, new, messages=(messages := []), vllm={"swap": "managed"})
    assert report["best"] == "new"
    assert any(line.startswith("new: swapped") for line in messages)


def test_a_vllm_that_cannot_swap_is_asked_once_and_restarted(tmp_path, places):
    script = {"refuse_swap": True, "log": str(log := tmp_path / "log")}
    replies = {"a": WRONG, "b": RIGHT, "c": WRONG}
    models = (write_checkpoint(tmp_path / n, r, **script) for n, r in replies.items())
    report = sweep(*places, *models, vllm={"swap": "managed"})
    assert [model["mean_score"] for model in report["models"]] == [0, 1, 0]
    assert (len(logged(log, "reload")), len(logged(log, "started"))) == (1, 3)


def test_an_endpoint_without_the_swap_route_is_refused_before_any_episode(tmp_path, places):
    model = write_checkpoint(tmp_path / "m", WRONG, without=["/collective_rpc"])
    with endpoint(model, "m") as url, pytest.raises(InputError, match="no route for swapping"):
        sweep(*places, model, vllm={"endpoints": [url], "swap": "always"})
