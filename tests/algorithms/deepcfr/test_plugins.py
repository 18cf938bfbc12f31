"""Plug-ins in Deep CFR. Each class here is installed under its name in lower case."""

import json
import sys
import types
from pathlib import Path
from typing import ClassVar

import numpy as np
import pytest
import torch
from torch import nn

import sparring
from sparring.algorithms.trainer import TrainerState
from sparring.errors import InputError
from sparring.holdem.bots.botzone.archive import bot_archive
from sparring.networks.onnx_file import as_onnx
from sparring.plugins import LossPlugin, NetworkPlugin
from tests.algorithms.deepcfr.test_trainer import exploitability
from tests.builders import TINY_HOLDEM, LocalDeepCfr, spec_of
from tests.taken_out import check_taken_out

EXAMPLE = Path(__file__).parents[3] / "examples/plugins"
SHORT = ["traversal.traversals=500", "training.advantage_steps=5", "training.policy_steps=5"]


class Normed(NetworkPlugin):
    """With buffers, and a frozen weight. It returns no values."""

    def build(self, plane_shape, num_actions):
        first = nn.Linear(plane_shape[0], 8)
        first.bias.requires_grad_(False)
        return nn.Sequential(nn.Flatten(), first, nn.BatchNorm1d(8), nn.Linear(8, num_actions))


class Wide(NetworkPlugin):
    def build(self, plane_shape, num_actions):
        return nn.Sequential(nn.Flatten(), nn.Linear(plane_shape[0], num_actions + 1))


class Cancelling(LossPlugin):
    """Minus the built-in losses, from what a plug-in is shown."""

    seen: ClassVar = []

    def loss(self, batch):
        self.seen.append(batch)
        return batch.weights @ (batch.target_policy * batch.log_policy).sum(dim=1)

    def advantage_loss(self, batch):
        return -batch.weights @ (batch.advantages - batch.target_advantages).square().sum(dim=1)


class Rows(LossPlugin):
    def advantage_loss(self, batch):
        return batch.weights


class Late(LossPlugin):
    """It passes the trial, whose batch is of three."""

    def loss(self, batch):
        return {3: batch.log_policy.max()}[len(batch.weights)]


class Counting(NetworkPlugin):
    def build(self, plane_shape, num_actions):
        layer = nn.Linear(plane_shape[0], num_actions)
        layer.register_forward_pre_hook(lambda _, given: given[0].view(len(given[0]), -1))
        return layer


class Empty(LossPlugin):
    pass


ENTRY_POINTS = """
[sparring.networks]
mlp = my_plugins.learning:Mlp
normed = poker_plugins:Normed
wide = poker_plugins:Wide
counting = poker_plugins:Counting
[sparring.losses]
entropy_bonus = my_plugins.learning:EntropyBonus
cancelling_both = poker_plugins:Cancelling
rows = poker_plugins:Rows
late = poker_plugins:Late
empty = poker_plugins:Empty
"""


@pytest.fixture(autouse=True)
def installed(tmp_path, monkeypatch):
    (about := tmp_path / "ours-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: ours\nVersion: 1\n")
    (about / "entry_points.txt").write_text(ENTRY_POINTS)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLE)
    monkeypatch.setitem(sys.modules, "poker_plugins", types.SimpleNamespace(**globals()))


@pytest.mark.parametrize(
    ("preset", "changes", "cause"),
    [
        ("kuhn", {"network.kind": "resnet"}, "not installed.*choose from perceptron"),
        ("kuhn", {"network.kind": "wide"}, r"wide fails: .*outputs \[3, 2\].*not \[3, 3\]"),
        ("kuhn", {"network_options.hidden": 8}, "network_options needs network.kind"),
        ("kuhn", {"training.extra_loss": "rows"}, "advantage_loss must return a scalar"),
        ("kuhn", {"training.extra_loss": "empty"}, "neither loss nor advantage_loss"),
        ("connect_four", {"training.extra_loss": "rows"}, "does not define loss"),
    ],
)
def test_a_faulty_plugin_is_named_before_a_folder_is_made(preset, changes, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        sparring.train(preset, run=tmp_path / "run", samples=1, settings=changes, progress=False)
    assert not (tmp_path / "run").exists()


def test_the_examples_network_solves_kuhn_and_can_be_taken_out(tmp_path):
    changes = ["network.kind=mlp", "network_options.hidden=32", "traversal.traversals=2000"]
    local = LocalDeepCfr("kuhn", *changes, "training.iterations=30", "training.policy_steps=5")
    local.run(60)
    assert exploitability(local) < 0.04
    assert "policy.trunk.1.weight" in local.model().weights
    (path := tmp_path / "model.safetensors").write_bytes(local.model().encode())
    check_taken_out(sparring.load(path), [{"moves": ["0", "1"]}, {"moves": ["2", "1", "Bet"]}])


def test_a_network_that_fixes_the_batchs_size_is_not_exported(tmp_path):
    model = LocalDeepCfr("kuhn", "network.kind=counting").model()
    (path := tmp_path / "model.safetensors").write_bytes(model.encode())
    with pytest.raises(InputError, match=r"x.shape\[0\] in place of len"):
        as_onnx(sparring.load(path).module())


def test_a_term_that_fails_in_training_is_named_with_its_line():
    with pytest.raises(InputError, match=r"plug-in late fails: KeyError.*test_plugins.py:\d"):
        LocalDeepCfr("leduc", *SHORT, "training.extra_loss=late").run(3)


def test_a_loss_sees_what_the_built_in_losses_are_made_of():
    metrics = LocalDeepCfr("leduc", *SHORT, "training.extra_loss=cancelling_both").run(3)
    assert metrics["extra_policy_loss"] == pytest.approx(-metrics["policy_loss"], rel=1e-4)
    assert metrics["extra_advantage_loss"] == pytest.approx(-metrics["advantage_loss"], rel=1e-4)
    batch = Cancelling.seen[-1]
    assert batch.planes.shape[1:] == (31, 1, 1)
    assert not batch.finished.any()


def test_a_term_for_the_policy_changes_the_policy_alone():
    bonus = ["training.extra_loss=entropy_bonus", "loss_options.weight=1"]
    plain, changed = (LocalDeepCfr("leduc", *SHORT, *more) for more in ([], bonus))
    plain.run(3)
    assert "extra_advantage_loss" not in changed.run(3)
    for name, array in plain.model().weights.items():
        is_same = np.array_equal(array, changed.model().weights[name])
        assert is_same != name.startswith("policy")


def test_a_module_with_buffers_and_a_frozen_weight_resumes_alike():
    changes = [*SHORT, "network.kind=normed", "training.weight_decay=0.5"]
    first = LocalDeepCfr("leduc", *changes)
    frozen = first.model().weights["policy.1.bias"]
    first.run(3)
    second, state = (
        LocalDeepCfr("leduc", *changes, weights=first.model().weights),
        first.trainer.state(),
    )
    notes = json.loads(json.dumps(state.notes))
    second.trainer.restore(TrainerState(state.arrays, notes), [first.trainer.unsaved_memory()[0]])
    assert first.run(2) == second.run(2)
    assert np.array_equal(second.model().weights["policy.1.bias"], frozen)
    assert torch.tensor(second.model().weights["policy.2.running_mean"]).any()


def test_botzone_refuses_a_network_that_it_cannot_run():
    local = LocalDeepCfr("holdem", *TINY_HOLDEM, "network.kind=mlp")
    local.run(1)
    with pytest.raises(InputError, match="cannot run the network plug-in mlp"):
        bot_archive(spec_of(local.model()), any_order=True)
