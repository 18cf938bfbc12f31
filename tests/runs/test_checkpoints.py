import dataclasses
import json
import os

import numpy as np
import pytest
import safetensors.numpy

from sparring.errors import InputError
from sparring.runs.folder import RunFolder, find_model
from sparring.runs.model_file import StoredModel, read_model
from sparring.runs.progress import Progress
from sparring.runs.sources import read_overrides
from sparring.runs.status import find_status
from sparring.storage.output_file import check_output
from tests.builders import RESNET, TINY, random_experience, tiny_model
from tests.known import unpacked


class Training:
    """A run folder and its trainer, with no services."""

    def __init__(self, path, *changes):
        self.folder = RunFolder(path)
        self.run = self.folder.plan(read_overrides("xiangqi", [*TINY, *changes]), None)
        with self.folder.hold():
            self.folder.adopt(self.run)
        store, self.saved = self.folder.checkpoints, None
        newest = store.verified_newest()
        weights = find_model(str(path)).weights if newest else None
        self.trainer = self.run.settings.build_algorithm().trainer(weights, "cpu", 0)
        if newest:
            self.saved = newest[1]
            self.trainer.restore(*store.trainer_state(*newest))

    def learn(self, samples, seed):
        self.trainer.ingest(random_experience(samples, seed))
        while self.trainer.can_train():
            self.trainer.train()

    def save(self, version):
        model = StoredModel(self.run.id, version, 0, self.run.settings, self.trainer.weights())
        store = self.folder.checkpoints
        self.saved = store.save(version, model.encode(), self.trainer, Progress(), self.saved)
        store.prune(keep=2)
        self.folder.note_announced(version, 0)


@pytest.fixture
def training(tmp_path):
    training = Training(tmp_path / "run")
    for version in (1, 2):
        training.learn(200, version)
        training.save(version)
    return training


@pytest.mark.parametrize("changes", [[], RESNET], ids=["sparse", "resnet"])
def test_a_resumed_trainer_carries_on_bit_for_bit(tmp_path, changes):
    changes = [*changes, "training.window=500", "training.schedule_samples=1200"]
    original = Training(tmp_path, *changes)
    for version in range(1, 5):
        original.learn(203, version)
        original.save(version)
    resumed = Training(tmp_path, *changes)
    for training in (original, resumed):
        training.learn(300, 9)
    for name, array in original.trainer.weights().items():
        assert np.array_equal(array, resumed.trainer.weights()[name]), name


def test_a_checkpoint_writes_only_new_samples_and_old_ones_are_pruned(tmp_path):
    training = Training(tmp_path, "training.window=1000", "training.samples_per_insert=0.01")
    for version in range(1, 13):
        training.learn(250, version)
        training.save(version)
    assert [path.name for path in training.folder.checkpoints.paths()] == ["v00000011", "v00000012"]
    segments = [safetensors.numpy.load_file(path) for path in (tmp_path / "memory").iterdir()]
    assert [len(segment["counts"]) for segment in segments] == [250] * 5


@pytest.mark.parametrize("survived", range(10))
def test_a_crash_at_any_point_of_saving_leaves_a_whole_checkpoint(training, monkeypatch, survived):
    def fsync(_, calls=iter(range(survived))):  # noqa: B008
        if next(calls, None) is None:
            raise OSError("crash")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        with pytest.raises(OSError, match="crash"):
            training.save(3)
    resumed = Training(training.folder.path)
    assert resumed.saved.version in (2, 3)
    resumed.save(resumed.saved.version + 1)
    assert not list(training.folder.path.glob("*/*.partial"))


@pytest.mark.parametrize(
    "file",
    [
        "checkpoints/v00000002/checkpoint.json",
        "checkpoints/v00000002/model.safetensors",
        "checkpoints/v00000002/trainer.safetensors",
        "memory/v00000002.safetensors",
    ],
)
def test_a_damaged_checkpoint_stops_the_run_and_the_way_out_works(training, file, tmp_path):
    path = training.folder.path / file
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match=f"{path} is damaged.*resume from v00000001"):
        Training(training.folder.path)
    training.folder.checkpoints.paths()[-1].rename(tmp_path / "aside")
    assert Training(training.folder.path).saved.version == 1


def test_lost_checkpoints_are_never_replaced_by_a_fresh_net(training, tmp_path):
    (training.folder.path / "checkpoints").rename(tmp_path / "aside")
    with pytest.raises(InputError, match=r"checkpoints of .* are missing"):
        Training(training.folder.path)


def test_a_newer_format_is_refused(training):
    path = training.folder.path / "run.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 99}))
    with pytest.raises(InputError, match=r"has format 99.*upgrade"):
        Training(training.folder.path)


def test_stored_settings_stand_on_resume_but_for_those_changed(training):
    run = training.folder.plan(read_overrides("xiangqi", ["training.batch_size=8"]), None)
    assert run.stored.differences(run.settings) == {"training.batch_size": (64, 8)}
    assert run.id == training.run.id


def test_a_model_is_found_by_run_by_checkpoint_and_by_file(training):
    run, (older, _) = training.folder.path, training.folder.checkpoints.paths()
    names = [run, older, older / "model.safetensors"]
    assert [find_model(str(name)).version for name in names] == [2, 1, 1]
    with pytest.raises(InputError, match="no best model yet"):
        find_model(f"{run}:best")


def test_a_new_run_has_the_width_of_its_model_unless_it_asks_for_another(untrained, tmp_path):
    folder = RunFolder(tmp_path)
    assert folder.plan(read_overrides("xiangqi"), str(untrained)).settings.network.width == 16
    with pytest.raises(InputError, match=r"network\.width = 16, not 32"):
        folder.plan(read_overrides("xiangqi", ["network.width=32"]), str(untrained))


def flip_a_bit(data):
    return data[:-1] + bytes([data[-1] ^ 1])


def with_nan(model):
    return dataclasses.replace(model, weights=model.weights | {"bias": np.full(16, np.nan, "f4")})


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("m.safetensors", lambda model: model.encode()[:5000], "is damaged"),
        ("m.safetensors", lambda model: flip_a_bit(model.encode()), "do not match their hash"),
        ("m.safetensors", lambda model: with_nan(model).encode(), "not finite"),
        ("m.safetensors", lambda model: safetensors.numpy.save(model.weights), "not a Sparring"),
        ("m.safetensors", lambda model: b"", "is damaged"),
        ("current_policy.pkl", lambda model: b"x", "pickle.*trained on broken data"),
    ],
)
def test_a_bad_model_file_is_refused_with_its_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content(tiny_model()))
    with pytest.raises(InputError, match=cause):
        read_model(tmp_path / name)


def test_status_parses_only_the_last_rating(tmp_path, monkeypatch):
    ratings, parsed, loads = unpacked("kuhn", tmp_path) / "evaluator/ratings.jsonl", [], json.loads
    ratings.write_bytes(ratings.read_bytes() * 500)
    monkeypatch.setattr(json, "loads", lambda text: parsed.append(text) or loads(text))
    rating = find_status(str(tmp_path / "kuhn")).rating
    assert rating.version == loads(ratings.read_bytes().splitlines()[-1])["version"]
    assert len(parsed) < 10


def test_a_run_takes_another_preset_of_its_game_until_it_has_learned(training, tmp_path):
    with pytest.raises(InputError, match="trained on xiangqi, not xiangqi-gpu"):
        training.folder.plan(read_overrides("xiangqi-gpu"), None)
    (untrained := Training(tmp_path / "untrained")).save(1)
    run = untrained.folder.plan(read_overrides("xiangqi-gpu"), None)
    assert (run.id, run.settings) == (untrained.run.id, read_overrides("xiangqi-gpu").fresh())
    assert run.starts_over()


def test_a_users_output_never_replaces_a_model_or_a_file_of_a_run(tmp_path):
    (tmp_path / "run").mkdir()
    for name in ("run/run.json", "model.safetensors"):
        (tmp_path / name).touch()
        with pytest.raises(InputError, match="will not write over"):
            check_output(tmp_path / name)


def test_weights_that_are_a_transposed_view_are_stored_as_they_read(tmp_path):
    model, turned = tiny_model(), np.arange(6, dtype=np.float32).reshape(2, 3).T
    model = dataclasses.replace(model, weights={**model.weights, "turned": turned})
    (path := tmp_path / "model.safetensors").write_bytes(model.encode())
    assert np.array_equal(read_model(path).weights["turned"], turned)
