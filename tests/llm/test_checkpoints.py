"""A sweep scores the checkpoint that was named, or refuses it before any server starts."""

import json
import os
import zipfile

import numpy as np
import pytest
import safetensors.numpy

from benchmarks.toy_checkpoints import answer, call, write_adapter, write_checkpoint
from sparring.errors import InputError
from sparring.llm.checkpoints.chat_template import ChatTemplate
from sparring.sweep.models import checked_models
from sparring.sweep.sources import read_settings
from tests.sweeps import endpoint, logged, sweep, write_bundle

RIGHT = {"": [call("write_file", path="answer.txt", content="SECRET-42"), answer()]}
WRONG = {"": [answer()]}
WEIGHTS = safetensors.numpy.save({"mlp": np.zeros(100, np.float32)})
SERVED = {"endpoints": ["http://127.0.0.1:1/v1"]}
FIRST, SECOND = (f"model-0000{number}-of-00002.safetensors" for number in (1, 2))
INDEX = json.dumps({"weight_map": {"a": FIRST, "b": SECOND}}).encode()


def check(model, **vllm):
    settings = read_settings({}, None, [{"models": [str(model)], "vllm": vllm}])
    return checked_models(settings).checkpoints


def with_weights(folder, files):
    (write_checkpoint(folder, {}) / "pytorch_model.bin").unlink()
    for name, data in files.items():
        (folder / name).write_bytes(data)
    return folder


def test_a_lora_adapter_is_served_and_is_in_the_fingerprint(tmp_path):
    places, log = (write_bundle(tmp_path / "bundle", a={}), tmp_path / "out"), tmp_path / "log"
    names = ("tuned", "base", "skipped")
    tuned, base, skipped = (write_checkpoint(tmp_path / n, WRONG, log=str(log)) for n in names)
    write_adapter(tuned, RIGHT)
    write_adapter(skipped, None)
    report = sweep(*places, tuned, base, skipped)
    assert [model["mean_score"] for model in report["models"]] == [1, 0, None]
    assert "same probabilities with the LoRA adapter" in report["failures"]["skipped"]
    assert logged(log, "started")[0]["started"][-2:] == ["--max-lora-rank", "32"]
    for other in ({"replies": WRONG}, {"replies": RIGHT, "lora_alpha": 1}):
        write_adapter(tuned, **other)
        with pytest.raises(InputError, match="made with other weights"):
            sweep(*places, tuned)


def test_an_endpoint_must_serve_the_adapter_and_not_its_base(tmp_path):
    places = write_bundle(tmp_path / "bundle", a={}), tmp_path / "out"
    model = write_checkpoint(tmp_path / "m", WRONG)
    module = json.dumps({"name": "tuned", "path": str(write_adapter(model, RIGHT))})
    flags = ["--lora-modules", module]
    with endpoint(model, "m", flags=flags) as url:
        with pytest.raises(InputError, match="serves a base model under that name"):
            sweep(*places, model, vllm={"endpoints": [url]})
        with pytest.raises(InputError, match="which a swap leaves out; merge it"):
            sweep(*places, model, vllm={"endpoints": [url], "swap": "always"})
        report = sweep(*places, f"tuned={model}", vllm={"endpoints": [url]})
    assert report["models"][0]["mean_score"] == 1


def test_a_server_whose_context_would_cut_episodes_short_scores_nothing(tmp_path):
    places = write_bundle(tmp_path / "bundle", a={}), tmp_path / "out"
    model = write_checkpoint(tmp_path / "m", RIGHT)
    with endpoint(model, "m", flags=["--max-model-len", "9000"]) as url:
        refused = sweep(*places, model, vllm={"endpoints": [url]})
        assert "the server's context is 9,000 tokens" in refused["failures"]["m"]
        assert not list(places[1].glob("m/step_1/*"))
        report = sweep(*places, model, vllm={"endpoints": [url]}, budgets={"response_tokens": 1000})
    assert report["models"][0]["mean_score"] == 1


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"lora_alpha": 0}, "lora_alpha 0, so the adapter would change nothing"),
        ({"r": "8"}, "needs the adapter's rank"),
        ({"rank_pattern": {"q_proj": 1024}}, "rank over vLLM's 512; merge it"),
        ({"use_dora": True}, "use_dora, which vLLM cannot serve; merge it"),
    ],
)
def test_an_adapter_that_vllm_cannot_serve_is_refused(tmp_path, config, cause):
    write_adapter(write_checkpoint(tmp_path, {}), None, **config)
    with pytest.raises(InputError, match=cause):
        check(tmp_path)


def test_an_adapter_must_be_whole_and_in_its_own_folder(tmp_path):
    adapter = write_adapter(write_checkpoint(tmp_path, {}), None)
    with pytest.raises(InputError, match="it is a LoRA adapter, so name the folder that holds it"):
        check(adapter)
    os.truncate(file := adapter / "adapter_model.safetensors", 20)
    with pytest.raises(InputError, match="is cut short"):
        check(tmp_path)
    file.rename(tmp_path / file.name)
    with pytest.raises(InputError, match="adapter that vLLM would not apply"):
        check(tmp_path)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "has no weights"),
        ({"training_args.bin": b"x"}, "has no weights"),
        ({"model.safetensors.index.json": INDEX}, "has no weights"),
        ({"model.safetensors": b""}, "is empty"),
        ({"model.safetensors": WEIGHTS[:20]}, "is cut short"),
        ({"model.safetensors": WEIGHTS[:-1]}, "is cut short"),
        ({"model.safetensors": b"version https://git-lfs.github.com/spec/v1"}, "Git LFS pointer"),
        ({FIRST: WEIGHTS}, f"lacks '{SECOND}'"),
        ({FIRST: WEIGHTS, SECOND: WEIGHTS[:-1], "model.safetensors.index.json": INDEX}, SECOND),
        ({"model.safetensors": WEIGHTS, "model.safetensors.index.json": b"{}"}, "no weight_map"),
        ({"pytorch_model.bin": b"PK\x03\x04" + bytes(100)}, "is cut short"),
        ({"pytorch_model.bin": b"<html>404 not found</html>"}, "a web page or zeros"),
        ({"pytorch_model.bin": bytes(5000)}, "a web page or zeros"),
    ],
    ids=range(13),
)
def test_weights_that_cannot_load_are_refused_unless_an_endpoint_has_its_own(
    tmp_path, files, cause
):
    model = with_weights(tmp_path, files)
    for vllm in ({}, SERVED | {"swap": "always"}):
        with pytest.raises(InputError, match=cause):
            check(model, **vllm)
    assert check(model, **SERVED)


def test_only_the_files_that_vllm_would_load_must_be_whole(tmp_path):
    files = {FIRST: WEIGHTS, SECOND: WEIGHTS, "model.safetensors.index.json": INDEX}
    assert check(with_weights(tmp_path / "a", files | {"old.safetensors": b"", "b.bin": b""}))
    assert check(with_weights(tmp_path / "b", {}), arguments=["--load-format", "dummy"])
    with zipfile.ZipFile(tmp_path / "b/pytorch_model.bin", "w") as archive:
        archive.writestr("data.pkl", "")
    assert check(tmp_path / "b")
    (tmp_path / "b/model.safetensors").symlink_to("gone")
    with pytest.raises(InputError, match="a link to one that is gone"):
        check(tmp_path / "b")


def test_a_tokenizer_without_a_vocabulary_is_refused(tmp_path):
    (write_checkpoint(tmp_path, {}) / "tokenizer.json").unlink()
    config = {"tokenizer_class": "Qwen2Tokenizer", "extra_special_tokens": ["<|im_end|>"]}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match="loses plain text"):
        ChatTemplate(tmp_path)
    for vllm in ({}, SERVED):
        with pytest.raises(InputError, match=r"lacks tokenizer\.json"):
            check(tmp_path, **vllm)
