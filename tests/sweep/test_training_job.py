import json
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import safetensors.numpy

from benchmarks.toy_checkpoints import write_adapter, write_checkpoint
from sparring.errors import InputError, SparringError
from sparring.sweep.models import checked_models
from sparring.sweep.sources import read_settings
from tests.commands import command_json
from tests.processes import eventually
from tests.sweeps import GIVE_UP, SOLVE, logged, read, sweep, write_bundle

SETTLE = 0.3


def write_shards(job, step, pattern="model_world_size_8_rank_0.pt"):
    """As verl leaves a step: shards, and a tokenizer without weights."""
    folder = write_checkpoint(job / f"global_step_{step}/actor/huggingface", {})
    (folder / "pytorch_model.bin").unlink()
    (shard := folder.parent / pattern).parent.mkdir(parents=True, exist_ok=True)
    shard.write_text("shard")
    return folder.parent


def found(*models, **changes):
    return checked_models(read_settings({}, None, [{"models": [*map(str, models)]}, changes]))


def test_every_step_is_found_in_order_and_the_unmerged_are_explained(tmp_path):
    write_checkpoint(tmp_path / "global_step_100/actor/huggingface", {})
    write_checkpoint(tmp_path / "global_step_100/critic/huggingface", {})
    write_checkpoint(write_shards(tmp_path, 20) / "merged", {})
    write_shards(tmp_path, 30)
    write_shards(tmp_path, 40, "dist_ckpt/__0_0.distcp")
    write_checkpoint(tmp_path / "global_step_50/actor/huggingface", {})
    (write_shards(tmp_path, 60) / "lora_adapter").mkdir()
    write_checkpoint(tmp_path / "global_step_60/actor/huggingface", {})
    (tmp_path / "global_step_50/actor/huggingface/pytorch_model.bin").write_text("")
    models = found(tmp_path)
    assert [(m.name, m.step, str(m.path.relative_to(tmp_path))) for m in models.ready] == [
        ("global_step_20", 20, "global_step_20/actor/merged"),
        ("global_step_100", 100, "global_step_100/actor/huggingface"),
    ]
    actor = tmp_path / "global_step_30/actor"
    advice = f"--backend fsdp --local_dir {actor} --target_dir {actor}/merged"
    assert advice in models.skipped["global_step_30"]
    assert "--backend megatron" in models.skipped["global_step_40"]
    assert "is empty" in models.skipped["global_step_50"]
    assert "unmerged" in models.skipped["global_step_60"]
    assert [(m.name, m.step) for m in found(f"ckpt3={tmp_path}").ready][1] == (
        "ckpt3_step_100",
        100,
    )
    assert found(tmp_path / "global_step_20").ready[0].path.name == "merged"


def test_megatron_and_lora_steps_are_read_as_verl_0_9_saves_them(tmp_path):
    write_checkpoint(tmp_path / "global_step_1/actor/model/huggingface", {})
    megatron = write_shards(tmp_path, 2, "model/dist_ckpt/__0_0.distcp")
    (megatron / "huggingface").rename(megatron / "model/huggingface")
    for step in (3, 4):
        raw = write_checkpoint(tmp_path / f"global_step_{step}/actor/huggingface", {})
        (raw.parent / "lora_train_meta.json").write_text("{}")
    write_adapter(write_checkpoint(tmp_path / "global_step_3/actor/merged", {}), SOLVE)
    write_shards(tmp_path, 5, "model/huggingface/adapter/adapter_config.json")
    listing = command_json("eval", "run", "--model", tmp_path, "--validate-only")
    assert [model["path"] for model in listing["models"]] == [
        f"{tmp_path}/global_step_1/actor/model/huggingface",
        f"{tmp_path}/global_step_3/actor/merged",
    ]
    assert f"--backend megatron --local_dir {megatron} " in listing["skipped"]["global_step_2"]
    assert "unmerged" in listing["skipped"]["global_step_4"]
    assert "into that as lora_adapter" in listing["skipped"]["global_step_5"]
    for export in (raw, megatron / "model/huggingface"):
        with pytest.raises(InputError, match=f"--local_dir {tmp_path}/global_step_./actor "):
            found(export)


def test_folders_named_huggingface_take_their_steps_names_when_they_collide(tmp_path):
    paths = [write_checkpoint(tmp_path / f"global_step_{n}/actor/huggingface", {}) for n in (5, 9)]
    assert [model.name for model in found(*paths).ready] == ["global_step_5", "global_step_9"]
    assert [model.name for model in found(paths[0]).ready] == ["huggingface"]


def test_a_job_with_nothing_to_serve_and_a_watch_with_no_job_are_refused(tmp_path):
    write_shards(tmp_path / "job", 1)
    with pytest.raises(InputError, match=r"(?s)no step in .* can be served.*verl\.model_merger"):
        found(tmp_path / "job")
    with pytest.raises(InputError, match="--watch needs"):
        found(write_checkpoint(tmp_path / "one", {}), watch=True)
    with pytest.raises(InputError, match=r"name one, such as .*/job$"):
        found(tmp_path, watch=True)
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match="named global_step_N"):
        found(tmp_path / "job", tmp_path / "empty", watch=True)


def test_a_checkpoint_that_is_written_slowly_is_evaluated_once_and_only_when_whole(tmp_path):
    bundle, output, log = (
        write_bundle(tmp_path / "bundle", a={}),
        tmp_path / "out",
        tmp_path / "log",
    )
    source = write_checkpoint(tmp_path / "source", SOLVE, log=str(log))
    (source / "pytorch_model.bin").unlink()
    shards = {"a": "model-00001-of-00002.safetensors", "b": "model-00002-of-00002.safetensors"}
    for tensor, name in shards.items():
        safetensors.numpy.save_file({tensor: np.ones(1000)}, source / name)
    (source / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    write_checkpoint((job := tmp_path / "job") / "global_step_30/actor/huggingface", GIVE_UP)
    target, messages = job / "global_step_20/actor/huggingface", []
    names = ["config.json", "script.json", "tokenizer_config.json", shards["a"], shards["b"]]
    names += ["model.safetensors.index.json", "tokenizer.json", "chat_template.jinja"]
    changes = {"watch": True, "watch_settle": SETTLE, "watch_timeout": 5.0}

    def reported():
        report = json.loads((output / "report.json").read_text())
        return {model["name"]: model["mean_score"] for model in report["models"]}

    with ThreadPoolExecutor(1) as thread:
        watch = thread.submit(sweep, bundle, output, job, messages=messages, **changes)
        eventually(lambda: watch.done() or (output / "report.json").exists())
        assert reported() == {"global_step_30": 0}
        target.mkdir(parents=True)
        for name in names:
            data = (source / name).read_bytes()
            for part in (data[: len(data) // 2], data)[name not in shards.values() :]:
                time.sleep(2.5 * SETTLE)  # each pause is long enough to look like the end
                assert not (output / "global_step_20").exists(), name
                assert not log.exists(), name
                (target / name).write_bytes(part)
        report = watch.result()
    assert list(reported().items()) == [("global_step_20", 1), ("global_step_30", 0)]
    assert (report["failures"], report["skipped"]) == ({}, {})
    assert (len(logged(log, "started")), len(logged(log, "request"))) == (1, 2)
    assert any("not ready: global_step_20" in line and "cut short" in line for line in messages)


def test_a_watch_follows_a_step_that_is_written_again_and_one_that_comes_and_goes(tmp_path):
    bundle, job = write_bundle(tmp_path / "bundle", a={}), tmp_path / "job"
    step, output = job / "global_step_1/actor/huggingface", tmp_path / "out"
    write_checkpoint(step, SOLVE)
    changes = {"watch": True, "watch_settle": 0.1, "watch_timeout": 0.3}

    class Training(list):
        def append(self, line):
            if line.startswith("global_step_1: starting") and not self:
                write_checkpoint(job / "global_step_2/actor/huggingface", SOLVE)
                time.sleep(0.5)
                shutil.rmtree(job / "global_step_2")
            if "the best is global_step_1" in line and not self:
                write_checkpoint(step, GIVE_UP)
                super().append(line)

    report = sweep(bundle, output, job, messages=Training(), **changes)
    scores = {model["name"]: model["mean_score"] for model in report["models"]}
    assert scores == {"global_step_1": 0, "global_step_2": None}
    assert list(report["failures"]) == ["global_step_2"]
    (kept,) = output.glob(".sparring/superseded/global_step_1/*/data_a_sample_0")
    assert read(kept, "sparring_score")["score"] == 1

    write_checkpoint(step, SOLVE)  # while no watch runs
    assert sweep(bundle, output, job, **changes)["best"] == "global_step_1"
    write_checkpoint(tmp_path / "other/global_step_1/actor/huggingface", GIVE_UP)
    with pytest.raises(SparringError, match="no checkpoint was evaluated"):
        sweep(bundle, output, tmp_path / "other", messages=(messages := []), **changes)
    assert any("made with other weights" in line for line in messages)


def backdate(folder):
    for path in folder.rglob("*"):
        os.utime(path, (time.time() - 3600,) * 2)


def test_a_step_that_is_saved_again_has_no_score_until_it_is_merged_again(tmp_path):
    bundle, job = write_bundle(tmp_path / "bundle", a={}), tmp_path / "job"
    merged, output = write_checkpoint(write_shards(job, 1) / "merged", SOLVE), tmp_path / "out"
    backdate(job)
    changes = {"watch": True, "watch_settle": 0.1, "watch_timeout": 0.3}

    class Resuming(list):
        def append(self, line):
            if "the best is global_step_1" in line:
                write_shards(job, 1)

    for messages in (Resuming(), []):  # and a watch that begins afterwards
        report = sweep(bundle, output, job, messages=messages, **changes)
        assert (report["best"], report["models"][0]["mean_score"]) == (None, None)
        assert "was saved again" in report["skipped"]["global_step_1"]
    with pytest.raises(InputError, match=r"saved again .* verl\.model_merger"):
        found(job)

    write_checkpoint(merged, GIVE_UP)
    report = sweep(bundle, output, job, **changes)
    assert (report["skipped"], report["models"][0]["mean_score"]) == ({}, 0)
    (kept,) = output.glob(".sparring/superseded/global_step_1/*/data_a_sample_0")
    assert read(kept, "sparring_score")["score"] == 1


def test_a_step_that_verl_deletes_before_its_turn_fails_alone(tmp_path):
    bundle, job = write_bundle(tmp_path / "bundle", a={}), tmp_path / "job"
    for step in (1, 2, 3):
        write_checkpoint(job / f"global_step_{step}/actor/huggingface", SOLVE, hidden_size=step)

    class Deleting(list):
        def append(self, line):
            if line.startswith("global_step_1: starting"):
                shutil.rmtree(job / "global_step_2")

    report = sweep(bundle, tmp_path / "out", job, messages=Deleting())
    assert list(report["failures"]) == ["global_step_2"]
    assert [model["mean_score"] for model in report["models"]] == [1, None, 1]
