"""A run's curve, its samples and its network, as a researcher takes them."""

import json

import numpy as np
import pandas
import pyspiel
import pytest
import torch

import sparring
from sparring.algorithms.alphazero.search.searcher import MODEL
from sparring.games.game import ROW
from sparring.games.registry import load_game
from sparring.runs.folder import RunFolder, find_model
from sparring.runs.model_file import StoredModel
from sparring.runs.progress import Progress
from sparring.runs.sources import read_overrides
from tests.builders import RESNET, TINY, Flat, blueprint_model, tiny_model
from tests.commands import command
from tests.known import STORED_5, unpacked
from tests.taken_out import check_taken_out

OPENINGS = [{}, {"moves": ["h2e2"]}, {"fen": "3k5/4a4/9/9/9/9/9/9/4A4/R3K4 b - - 30 1"}]


def saved(model, folder):
    (path := folder / "model.safetensors").write_bytes(model.encode())
    return path


@pytest.mark.parametrize("changes", [[], RESNET])
def test_xiangqis_networks_give_the_priors_and_values_that_they_play_by(changes, tmp_path):
    model = tiny_model(*changes)
    _, values = check_taken_out(sparring.load(saved(model, tmp_path)), OPENINGS, tmp_path)
    start = load_game("xiangqi").env(1).observe(ROW)
    inputs = {name: getattr(start, name) for name in ("observations", "counts", "moves")}
    served = model.predictor("cpu").predict(MODEL, inputs).outputs["values"]
    assert values[0] == pytest.approx(served[0], abs=1e-5)


def test_the_networks_of_the_first_release_are_taken_out_too(runs, tmp_path):
    check_taken_out(sparring.load(runs / "xiangqi"), [*OPENINGS, {"moves": ["炮二平五", "H8+7"]}])
    check_taken_out(sparring.load(runs / "kuhn"), [{"moves": [0, 1]}, {"moves": [2, 0, "Bet"]}])
    hands = [{"hole": "AsKd"}, {"hole": "7h6h", "board": "Ah7c2d", "moves": ["r300", "call"]}]
    check_taken_out(sparring.load(runs / "holdem"), hands, tmp_path)


def test_a_module_is_a_copy_that_can_be_trained_and_leaves_torchs_seed_alone(runs):
    agent = sparring.load(runs / "xiangqi")
    state, before = torch.get_rng_state(), agent.analyze(simulations=4)
    module = agent.module()
    assert torch.equal(state, torch.get_rng_state())
    assert module.network.state_dict().keys() == find_model(agent.name).weights.keys()
    module(*map(torch.from_numpy, agent.encode().inputs.values()))[1].sum().backward()
    torch.optim.SGD(module.parameters(), lr=1).step()
    assert module.network.features.grad.any()
    assert agent.analyze(simulations=4) == before


def test_samples_replay_as_games_with_their_plies_and_outcomes(tmp_path):
    changes = [*TINY, "selfplay.opening_plies=0", "selfplay.max_plies=20", "training.window=600"]
    folder = RunFolder(tmp_path)
    run = folder.plan(read_overrides("connect_four", changes), None)
    with folder.hold():
        folder.adopt(run)
    algorithm, manifest = run.settings.build_algorithm(), None
    actor, trainer = algorithm.actor(Flat(), [0]), algorithm.trainer(None, "cpu", 0)
    model = StoredModel(run.id, 1, 0, run.settings, trainer.weights()).encode()
    for version in (1, 2, 3):
        for experience in filter(None, (actor.step() for _ in range(15))):
            trainer.ingest(experience.arrays)
        manifest = folder.checkpoints.save(version, model, trainer, Progress(samples=1), manifest)
        trainer = algorithm.trainer(None, "cpu", 0)
        trainer.restore(*folder.checkpoints.trainer_state(*folder.checkpoints.verified_newest()))

    samples = sparring.samples(tmp_path, 10_000)
    assert {len(array) for array in samples.values()} == {600}
    assert (np.diff(samples["game"]) >= 0).all()
    assert samples["policy"].sum(axis=1) == pytest.approx(1, abs=0.01)
    assert not samples["policy"][~samples["legal"]].any()
    assert np.array_equal(samples["ply"], samples["planes"][:, :2].sum(axis=(1, 2, 3)))
    finished = ~np.isnan(samples["outcome"])
    assert 0 < finished.mean() < 1
    assert (samples["plies_left"][~finished] == -1).all()
    for game in np.unique(samples["game"][finished])[1:]:
        rows, state = samples["game"] == game, pyspiel.load_game("connect_four").new_initial_state()
        heights = samples["planes"][rows][:, :2].sum(axis=(1, 2))
        for action in np.diff(heights, axis=0).argmax(axis=1):
            state.apply_action(action)
        assert samples["plies_left"][rows].tolist() == [*range(rows.sum(), 0, -1)]
        endings = [state.child(action).returns() for action in state.legal_actions()]
        first = samples["outcome"][rows][0]
        assert [first, -first] in endings
        assert samples["outcome"][rows].tolist() == [first * (-1) ** n for n in range(rows.sum())]


def test_samples_of_the_first_release_have_what_it_stored(runs):
    samples = sparring.samples(runs / "xiangqi", 50)
    assert samples["planes"].shape == (50, 16, 10, 9)
    assert np.isnan(samples["outcome"]).all()
    assert (samples["game"] == -1).all()
    module = sparring.load(runs / "xiangqi").module()
    logits, _ = module(*(torch.from_numpy(samples[name]) for name in module.inputs))
    assert np.array_equal(logits > -1e8, samples["legal"])

    samples = sparring.samples(runs / "kuhn", 20)
    assert np.array_equal(samples["player"], samples["features"][:, -1])
    assert samples["policy"].sum(axis=1) == pytest.approx(1, abs=0.01)


def test_samples_of_format_5_keep_their_games_plies_and_outcomes(tmp_path):
    samples = sparring.samples(unpacked("connect_four", tmp_path, STORED_5), 40)
    known = json.loads((STORED_5 / "connect_four.json").read_text())  # 9 stands for NaN
    assert {name: np.nan_to_num(samples[name], nan=9).tolist() for name in known} == known


@pytest.mark.parametrize("name", ["xiangqi", "kuhn", "holdem"])
def test_a_curve_has_every_rating_at_its_time(runs, name):
    curve = pandas.DataFrame(sparring.curve(runs / name))
    assert curve.version.is_monotonic_increasing
    assert curve.minutes.is_monotonic_increasing
    assert curve.samples.notna().all()
    ratings = (runs / name / "evaluator/ratings.jsonl").read_text().splitlines()
    assert curve.filter(regex="_vs_random$").count().item() == len(ratings)


def test_what_cannot_be_taken_out_is_refused_with_the_cause(runs, tmp_path):
    table = saved(blueprint_model(chunks=1), tmp_path)
    said = command("export", table, "-o", tmp_path / "a.onnx", status=2).stderr
    assert "plays from a table, and has no policy network" in said
    for call, cause in [
        (lambda: sparring.curve(tmp_path), "holds no run"),
        (lambda: sparring.samples(runs / "kuhn", 10**6), "100,?000"),
        (lambda: sparring.load(runs / "holdem").encode(["r250"], hole="AsKd"), "own bet sizes"),
        (lambda: sparring.load(runs / "kuhn").encode([0]), "chance moves next"),
        (lambda: sparring.load(runs / "kuhn").encode([0, 1, 0, 0]), "the game is over"),
        (lambda: sparring.load(runs / "connect_four").encode([0, 1] * 3 + [0]), "the game is over"),
        (lambda: sparring.curve(f"{runs}/kuhn:best"), "names one of its models"),
        (lambda: sparring.load(runs / "xiangqi").encode(hole="AsKd"), "has no cards"),
    ]:
        with pytest.raises(sparring.InputError, match=cause):
            call()
