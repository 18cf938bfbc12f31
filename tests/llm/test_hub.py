"""Against the Hub's own client, offline, with a cache that is laid out as it does."""

import pytest
from huggingface_hub import constants

from benchmarks.toy_checkpoints import write_checkpoint
from sparring.errors import InputError
from sparring.sweep.checkpoint_list import listed_checkpoints
from sparring.sweep.settings import SweepSettings
from tests.sweeps import GIVE_UP, SOLVE, sweep, write_bundle


@pytest.fixture
def hub(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    (repo := tmp_path / "cache/models--org--tiny").joinpath("refs").mkdir(parents=True)
    for revision, commit, replies in (("main", "a" * 40, SOLVE), ("step500", "b" * 40, GIVE_UP)):
        write_checkpoint(repo / "snapshots" / commit, replies)
        (repo / "refs" / revision).write_text(commit)
    return repo


def test_a_hub_id_is_swept_at_its_revision_and_fingerprinted_by_its_commit(tmp_path, hub):
    bundle, output = write_bundle(tmp_path / "bundle", a={}), tmp_path / "out"
    report = sweep(bundle, output, "new=org/tiny", "org/tiny@step500")
    rows = [(model["name"], model["step"], model["mean_score"]) for model in report["models"]]
    assert rows == [("new", None, 1), ("tiny-step500", 500, 0)]
    (hub / "refs/main").write_text("b" * 40)
    with pytest.raises(InputError, match="made with other weights"):
        sweep(bundle, output, "new=org/tiny")


def test_a_folder_of_that_name_wins(tmp_path, hub):
    with pytest.raises(InputError, match=r"no folder org/other, and the Hugging Face Hub"):
        sweep(tmp_path, tmp_path / "out", "org/other")
    folder = write_checkpoint(tmp_path / "org/tiny", {})
    assert listed_checkpoints(SweepSettings(models=["org/tiny"]))[0].path == folder
    with pytest.raises(InputError, match=r"there is no folder .*org/other$"):
        sweep(tmp_path, tmp_path / "out", "org/other")
