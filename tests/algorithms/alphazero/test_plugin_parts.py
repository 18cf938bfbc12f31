"""Plug-ins in one process. Each class here is installed under its name in lower case."""

import itertools
import sys
import types
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import sparring
from sparring.algorithms.alphazero.samples import checked_samples
from sparring.errors import InputError
from sparring.plugins import LossPlugin, NetworkPlugin, SearchPlugin, SearchResult
from sparring.runs.folder import RunFolder
from sparring.runs.hardware import check_hardware
from sparring.runs.model_file import StoredModel
from sparring.runs.progress import Progress
from sparring.runs.sources import read_overrides
from tests.builders import TINY, Flat, random_experience, tiny_model, tiny_settings

EXAMPLE = Path(__file__).parents[3] / "examples/plugins"
MLP = ["network.kind=mlp", "network_options.hidden=8"]


class Heads(nn.Module):
    def __init__(self, inputs, actions, finish):
        super().__init__()
        self.layer, self.finish = nn.Linear(inputs, actions + 1), finish

    def forward(self, planes):
        outputs = self.layer(planes.flatten(1))
        return outputs[:, 1:], self.finish(outputs[:, :1])


class Column(NetworkPlugin):
    def build(self, plane_shape, num_actions):
        return Heads(np.prod(plane_shape), num_actions, torch.tanh)


class Squeezed(NetworkPlugin):
    def build(self, plane_shape, num_actions):
        return Heads(np.prod(plane_shape), num_actions, torch.squeeze)


class Raising(NetworkPlugin):
    def build(self, plane_shape, num_actions):
        return 1 / 0


class Unfinished(NetworkPlugin):
    pass


class Required(LossPlugin):
    weight: float

    def loss(self, batch):
        return self.weight * batch.values


class Cancelling(LossPlugin):
    """Minus the built-in loss, from what a plug-in is shown."""

    def loss(self, batch):
        assert torch.equal(batch.legal, batch.target_policy > 0)
        policy = -(batch.target_policy * batch.log_policy).sum(dim=1).mean()
        return -policy - 8 * (batch.values - batch.target_values).square().mean()


class Illegal(SearchPlugin):
    def search(self, roots, expand, rng):
        return expand(roots.ids, roots.legal.argmin(axis=1))


class Counts(SearchPlugin):
    def search(self, roots, expand, rng):
        actions = roots.legal.argmax(axis=1)
        return SearchResult(actions=actions, policy=roots.legal * 1.0, values=roots.values)


class Rollout(SearchPlugin):
    """Plays the first legal action to the end of the game, which is then each root's value."""

    def search(self, roots, expand, rng):
        values, rows, nodes = np.zeros(len(roots.ids)), np.arange(len(roots.ids)), roots
        while (going := ~nodes.ended).any():
            rows, nodes = rows[going], expand(nodes.ids[going], nodes.legal[going].argmax(axis=1))
            assert np.allclose(nodes.priors.sum(axis=1), ~nodes.ended)
            values[rows] = nodes.values * np.where(nodes.players == roots.players[rows], 1, -1)
        return SearchResult(actions=roots.legal.argmax(axis=1), policy=roots.priors, values=values)


ENTRY_POINTS = """
[sparring.networks]
mlp = my_plugins.learning:Mlp
column = faulty:Column
squeezed = faulty:Squeezed
raising = faulty:Raising
unfinished = faulty:Unfinished
absent = absent_module:Network
misplaced = faulty:Required
twice = faulty:Column
[sparring.losses]
required = faulty:Required
cancelling = faulty:Cancelling
[sparring.searches]
one_ply = my_plugins.search:OnePly
illegal = faulty:Illegal
counts = faulty:Counts
rollout = faulty:Rollout
"""


@pytest.fixture(autouse=True)
def installed(tmp_path, monkeypatch):
    packages = {"ours": ENTRY_POINTS, "theirs": "[sparring.networks]\ntwice = json:loads\n"}
    for package, points in packages.items():
        (about := tmp_path / f"{package}-1.dist-info").mkdir()
        (about / "METADATA").write_text(f"Name: {package}\nVersion: 1\n")
        (about / "entry_points.txt").write_text(points)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLE)
    monkeypatch.setitem(sys.modules, "faulty", types.SimpleNamespace(**globals()))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"network.kind": "resnett"}, "not installed; did you mean resnet"),
        ({"training.extra_loss": "nowhere"}, "'nowhere' names a loss plug-in that is not"),
        ({"network.kind": "absent"}, "cannot be imported: ModuleNotFoundError"),
        ({"network.kind": "twice"}, "ours and theirs each add a network called twice"),
        ({"network.kind": "misplaced"}, "not a subclass of sparring.plugins.NetworkPlugin"),
        ({"network.kind": "unfinished"}, "does not define build"),
        ({"network.kind": "raising"}, r"raising fails: ZeroDivisionError.*test_plugin_parts.py:\d"),
        ({"network.kind": "column"}, r"values \[3\] for a batch of 3, not \[\[3, 7\], \[3, 1\]\]"),
        ({"network.kind": "squeezed"}, r"values \[1\] for a batch of 1"),
        ({"network.kind": "mlp", "network_options.hiden": 8}, "mean network_options.hidden"),
        ({"network.kind": "mlp", "network_options": {"layers": 17}}, "network_options.layers sh"),
        ({"network.kind": "mlp", "network_options.hidden": 10**6}, "GB.*options.hidden = 1000000"),
        ({"network_options.hidden": 8}, "network_options needs network.kind to name a plug-in"),
        ({"training.extra_loss": "required"}, "loss_options.weight has no default"),
        ({"training.extra_loss": "required", "loss_options.weight": 1}, "scalar tensor, not sh"),
        ({"search.method": "illegal"}, r"illegal fails: .* action \d+, which is not legal"),
        ({"search.method": "counts"}, "counts fails: each row .* must sum to 1"),
    ],
)
def test_a_faulty_plugin_is_named_before_a_folder_is_made(changes, cause, tmp_path):
    preset = "xiangqi" if changes.get("search.method") == "illegal" else "connect_four"
    with pytest.raises(InputError, match=cause):
        sparring.train(preset, run=tmp_path / "run", samples=1, settings=changes, progress=False)
    assert not (tmp_path / "run").exists()


def test_a_run_without_plugins_stores_none_of_their_keys():
    stored = tiny_settings().model_dump_json()
    assert "options" not in stored
    assert "extra_loss" not in stored


def test_a_trained_run_keeps_its_networks_options_and_may_change_its_search(tmp_path):
    folder = RunFolder(tmp_path / "run")
    run = folder.plan(read_overrides("xiangqi", [*TINY, *MLP, "search.method=one_ply"]), None)
    check_hardware(run, replicas=1)
    with folder.hold():
        folder.adopt(run)
    trainer = run.settings.build_algorithm().trainer(None, "cpu", 0)
    model = StoredModel(run.id, 1, 0, run.settings, trainer.weights()).encode()
    folder.checkpoints.save(1, model, trainer, Progress(metrics={"policy_loss": 1}), None)
    assert folder.plan(read_overrides(None), None).changes() == []
    with pytest.raises(InputError, match=r"with network_options\.hidden = 8, not 9"):
        folder.plan(read_overrides(None, ["network_options.hidden=9"]), None)
    changes = ["search.method=gumbel", "training.extra_loss=cancelling"]
    assert folder.plan(read_overrides(None, changes), None).changes() == [
        "search.method changes from one_ply to gumbel",
        'training.extra_loss changes from "" to cancelling',
    ]


def test_a_model_file_with_a_plugin_network_loads_and_is_as_large_as_estimated(tmp_path):
    model = tiny_model(*MLP)
    (path := tmp_path / "model.safetensors").write_bytes(model.encode())
    moves = sparring.load(path).analyze(simulations=4).moves
    assert len(moves) == 44
    assert sum(move.prior for move in moves) == pytest.approx(1)
    estimate = model.settings.build_algorithm().footprint().weights.bytes
    assert estimate == sum(array.nbytes for array in model.weights.values())


@pytest.mark.parametrize("network", [[], MLP], ids=["sparse", "mlp"])
def test_an_extra_loss_sees_the_batch_and_its_gradient_is_added(network):
    settings = tiny_settings(*network, "training.extra_loss=cancelling")
    trainer = settings.build_algorithm().trainer(None, "cpu", 0)
    trainer.ingest(random_experience(200))
    metrics = next(metrics for _ in itertools.count() if (metrics := trainer.train()))
    built_in = metrics["policy_loss"] + 8 * metrics["value_loss"]
    assert metrics["extra_loss"] == pytest.approx(-built_in, rel=1e-4)
    assert metrics["gradient_norm"] < 1e-4


def test_a_search_can_expand_to_the_end_of_the_game():
    changes = ["game=tic_tac_toe", "search.method=rollout", "selfplay.td_lambda=0"]
    algorithm = tiny_settings(*changes, "selfplay.games=1", preset="connect_four").build_algorithm()
    actor = algorithm.actor(Flat(), [0])
    _, *games = (chunk.arrays for _ in range(60) if (chunk := actor.step()))
    assert sum(game["results"][0] != 0 for game in games) > 3
    for game in games:
        movers = 1 - 2 * game["observations"][:, -1]
        assert np.array_equal(game["values"], movers * game["results"][0])


def test_a_search_of_xiangqi_makes_samples_that_the_learner_accepts():
    algorithm = tiny_settings("search.method=one_ply").build_algorithm()
    actor = algorithm.actor(Flat(), [0])
    chunks = [chunk for _ in range(8) if (chunk := actor.step())]
    assert chunks
    for chunk in chunks:
        samples = checked_samples(algorithm.game, chunk.arrays, check_sums=True)
        assert len(samples.counts) == chunk.samples
