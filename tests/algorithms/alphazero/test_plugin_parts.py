"""Plug-ins in one process. Each class here is installed under its name in lower case."""

import itertools
import json
import sys
import types
from pathlib import Path
from typing import ClassVar

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file
from torch import nn

import sparring
from sparring.algorithms.alphazero.samples import checked_samples
from sparring.errors import InputError
from sparring.games.registry import load_game
from sparring.plugins import LossPlugin, NetworkPlugin, SearchPlugin, SearchResult
from sparring.runs.folder import RunFolder, find_model
from sparring.runs.hardware import check_hardware
from sparring.runs.model_file import StoredModel
from sparring.runs.progress import Progress
from sparring.runs.sources import read_overrides
from tests.builders import TINY, Flat, random_experience, tiny_model, tiny_settings
from tests.known import STORED_LATER, unpacked
from tests.taken_out import check_taken_out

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


class Watching(LossPlugin):
    seen: ClassVar = []

    def loss(self, batch):
        self.seen.append(batch)
        return 0 * batch.values.sum()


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
watching = faulty:Watching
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


def own_mlp(weights, plane_shape, num_actions):
    from my_plugins.learning import Mlp

    module = Mlp(hidden=8).build(plane_shape, num_actions)
    module.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    return module


def test_a_model_files_weights_load_into_the_plugins_own_module(tmp_path):
    model = tiny_model(*MLP, "game=tic_tac_toe", "training.averaging=0.1", preset="connect_four")
    (path := tmp_path / "model.safetensors").write_bytes(model.encode())
    game = load_game("tic_tac_toe")
    module = own_mlp(load_file(path), game.encoding.plane_shape, 9)
    start = game.env(1).observe(np.zeros(1, np.int32))
    logits, _ = module(torch.tensor(game.encoding.planes(start.observations)).float())
    priors = [move.prior for move in sparring.load(path).analyze(simulations=1).moves]
    assert sorted(priors) == pytest.approx(sorted(logits[0].softmax(0).tolist()), abs=1e-5)


def test_a_plugin_run_that_b5440a0_stored_plays_as_it_did_and_trains_on(tmp_path):
    folder = RunFolder(unpacked("plugin", tmp_path, STORED_LATER))
    known = json.loads((STORED_LATER / "plugin.json").read_text())
    model = find_model(str(folder.path))
    assert (model.version, model.digest()) == (known["version"], known["sha256"])
    moves = sparring.load(folder.path).analyze(simulations=1).moves
    assert {move.move: move.prior for move in moves} == pytest.approx(known["priors"], abs=1e-5)
    own_mlp(model.weights, load_game("tic_tac_toe").encoding.plane_shape, 9)

    algorithm = folder.plan(read_overrides(None), None).settings.build_algorithm()
    trainer = algorithm.trainer(model.weights, "cpu", 0)
    path, manifest = folder.checkpoints.verified_newest()
    trainer.restore(*folder.checkpoints.trainer_state(path, manifest))
    stored, restored = load_file(path / "trainer.safetensors"), trainer.state().arrays
    assert {"module.policy.bias.exp_avg", "newest.module.policy.bias"} <= stored.keys()
    for name, array in stored.items():
        assert np.array_equal(restored[name.replace("module.", "")], array), name
    trainer.train()
    assert trainer.state().notes["steps"] == manifest.trainer["steps"] + 1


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


def test_a_loss_sees_how_each_positions_game_ended():
    """In tic-tac-toe, a game is won by whoever moves last, and drawn only on a full board."""
    changes = "game=tic_tac_toe", "training.extra_loss=watching", "selfplay.opening_plies=2"
    algorithm = tiny_settings(*changes, preset="connect_four").build_algorithm()
    actor, trainer = algorithm.actor(Flat(), [0]), algorithm.trainer(None, "cpu", 0)
    while not trainer.can_train():
        if experience := actor.step():
            trainer.ingest(experience.arrays)
    trainer.train()
    batch = Watching.seen[-1]
    won, drawn = batch.outcomes != 0, batch.finished & (batch.outcomes == 0)
    assert won.any()
    assert torch.equal(batch.outcomes[won].long(), 2 * (batch.plies_left[won] % 2) - 1)
    assert torch.equal(batch.plies_left[drawn], batch.legal[drawn].sum(dim=1))
    assert not batch.plies_left[~batch.finished].any()


def test_a_plugins_network_is_taken_out_with_the_priors_that_it_plays_by(tmp_path):
    model = tiny_model(*MLP, preset="connect_four")
    (path := tmp_path / "model.safetensors").write_bytes(model.encode())
    check_taken_out(sparring.load(path), [{"moves": ["3"]}, {"moves": ["0", "1"]}], tmp_path)
