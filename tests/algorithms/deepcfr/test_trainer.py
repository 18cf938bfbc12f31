import json

import numpy as np
import pytest
import torch

from sparring.algorithms.deepcfr.memory import Reservoir
from sparring.algorithms.deepcfr.samples import no_samples
from sparring.algorithms.trainer import TrainerState
from sparring.errors import InputError
from sparring.holdem.blueprint.card_fit import (
    equity_error,
    fit_card_model,
    random_visible_cards,
)
from sparring.holdem.blueprint.card_model import ERROR, CardModel
from sparring.holdem.blueprint.settings import CardFit
from sparring.holdem.cards.deck import parse_cards, shuffled_deals, visible_cards_of
from sparring.holdem.cards.equity import standings
from sparring.matches.exploit_config import ExploitConfig
from sparring.matches.exploiting import exploit
from sparring.matches.seating import run_arena
from sparring.networks.perceptron.device_samples import DeviceSamples
from sparring.openspiel.hidden import SpielGame
from tests.builders import TINY_HOLDEM, LocalDeepCfr, holdem_model, spec_of

SMALL = ["traversal.traversals=1500", "traversal.unit=500"]
FEW_STEPS = ["training.advantage_steps=6", "training.policy_steps=3"]
KUHN = SpielGame("kuhn_poker").encoding
CPU = torch.device("cpu")
NEEDS_CUDA = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")


def exploitability(local):
    arena = run_arena(local.settings)
    return exploit(arena, spec_of(local.model()), ExploitConfig()).exploitability


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=NEEDS_CUDA)])
@pytest.mark.parametrize("variant", ["bootstrapped", "reservoir"])
def test_both_variants_solve_kuhn(variant, device):
    changes = [f"training.variant={variant}", f"services.device={device}", "training.iterations=60"]
    local = LocalDeepCfr("kuhn", *changes, "traversal.traversals=2000")
    metrics = local.run(120)
    assert (metrics["iterations"], metrics["traversals"]) == (60, 240_000)
    assert local.trainer.is_finished()
    assert not local.trainer.open_work()
    assert exploitability(local) < 0.025


def test_with_overlap_the_next_units_are_out_before_a_fit_and_kuhn_is_still_solved():
    changes = ["traversal.overlap=true", "training.iterations=60", "traversal.traversals=2000"]
    local = LocalDeepCfr("kuhn", *changes)
    trainer, untrained = local.trainer, local.model().weights
    trainer.ingest(local.do((1, 0, 0)).arrays)
    assert trainer.train()  # a version, to go with the units
    assert trainer.open_work() == [(1, 1, 0)]
    assert all(np.array_equal(array, untrained[name]) for name, array in trainer.weights().items())
    while trainer.can_train():
        assert trainer.train() is None  # a version now would void those units
    assert trainer.weights()["advantages_0.4.weight"].any()
    assert local.run(119)["traversals"] == 240_000
    assert not trainer.can_train()
    assert exploitability(local) < 0.025


def test_a_round_that_waits_for_its_fit_survives_a_checkpoint_and_a_stop():
    changes = [*SMALL, *FEW_STEPS, "traversal.overlap=true", "training.final_policy_steps=1"]
    first = LocalDeepCfr("leduc", *changes)
    for unit in first.trainer.open_work():
        first.trainer.ingest(first.do(unit).arrays)
    first.trainer.train()
    state, others = first.trainer.state(), []
    for _ in range(2):
        others.append(other := LocalDeepCfr("leduc", *changes, weights=first.model().weights))
        other.trainer.restore(TrainerState(state.arrays, json.loads(json.dumps(state.notes))), [])
    resumed, stopped = others
    for local in (first, resumed):
        while local.trainer.can_train():
            local.trainer.train()
    assert first.run(2) == resumed.run(2)
    assert stopped.trainer.needs_final_fit()
    stopped.trainer.final_fit(lambda _: None)
    assert stopped.trainer.weights()["policy.6.weight"].any()


def test_a_game_that_was_simultaneous_is_learned_too():
    game = "turn_based_simultaneous_game(game=goofspiel(num_cards=3,imp_info=True))"
    local = LocalDeepCfr("kuhn", f"game={game}", "training.iterations=20", *SMALL)
    untrained = exploitability(local)
    local.run(40)
    assert exploitability(local) < untrained / 4


def test_a_unit_counts_once_and_only_with_the_present_weights():
    local = LocalDeepCfr("leduc", *SMALL)
    trainer, (first, second, third) = local.trainer, local.trainer.open_work()
    trainer.ingest(local.do(second).arrays)
    good = local.do(first).arrays
    wrong = {
        "not open": local.do(second).arrays,
        "unit that is not": local.do((2, 0, 0)).arrays,
        "'deals' has the wrong": good | {"deals": good["deals"][1:]},
        "wrong player": local.do((1, 1, 0)).arrays | {"unit": good["unit"]},
        "not finite": good | {"advantages.targets": good["advantages.targets"] + np.inf},
        "sum to 1": good | {"strategies.targets": good["strategies.targets"] / 2},
        "visits": good | {"strategies.weights": -good["strategies.weights"]},
    }
    for cause, arrays in wrong.items():
        with pytest.raises(InputError, match=cause):
            trainer.ingest(arrays)
    with pytest.raises(InputError, match="wrong weight version"):
        trainer.ingest(good, current=False)
    assert trainer.open_work() == [first, third]
    assert not trainer.can_train()


@pytest.mark.parametrize(
    ("preset", "changes"),
    [("leduc", [*SMALL, *FEW_STEPS, "training.memory=900"]), ("holdem", TINY_HOLDEM)],
    ids=["leduc", "holdem"],
)
@pytest.mark.parametrize("variant", ["bootstrapped", "reservoir"])
def test_a_trainer_restored_in_the_middle_of_an_iteration_carries_on_alike(
    preset, changes, variant
):
    first, segments = LocalDeepCfr(preset, *changes, f"training.variant={variant}"), []
    for _ in range(9):
        first.run(1)
        first.trainer.ingest(first.do(first.trainer.open_work()[-1]).arrays)
        segment, needed = first.trainer.unsaved_memory()
        segments = [*segments, segment][-needed:]
    state = first.trainer.state()
    second = LocalDeepCfr(
        preset, *changes, f"training.variant={variant}", weights=first.model().weights
    )
    second.trainer.restore(
        TrainerState(state.arrays, json.loads(json.dumps(state.notes))), segments
    )
    assert second.trainer.open_work() == first.trainer.open_work()
    assert first.run(3) == second.run(3)
    for name, array in first.trainer.weights().items():
        assert np.array_equal(array, second.trainer.weights()[name])


def test_the_deals_follow_the_seed_and_the_unit_and_not_the_weights():
    def deals(local, unit):
        return local.do(unit).arrays["deals"].tobytes()

    fresh, other_seed = (LocalDeepCfr("holdem", *TINY_HOLDEM, f"seed={seed}") for seed in (0, 1))
    trained = LocalDeepCfr("holdem", *TINY_HOLDEM, weights=holdem_model().weights)
    assert deals(fresh, (3, 0, 1)) == deals(trained, (3, 0, 1)) != deals(other_seed, (3, 0, 1))
    assert len({deals(fresh, unit) for unit in [(3, 0, 1), (3, 1, 1), (3, 0, 2), (4, 0, 1)]}) == 4


def numbered(start, count):
    samples = no_samples(KUHN, count)
    samples.weights[:] = np.arange(start, start + count)
    return DeviceSamples.of(samples, CPU)


def test_a_reservoir_keeps_early_and_late_samples_alike():
    memory, rng = Reservoir("m", KUHN, 10_000, CPU), np.random.default_rng(0)
    for start in range(0, 200_000, 40_000):
        memory.add(numbered(start, 40_000), rng)
    kept = memory.samples().weights
    assert len(np.unique(kept)) == 10_000
    assert np.histogram(kept, 10, (0, 200_000))[0] == pytest.approx([1000] * 10, rel=0.1)


def test_a_saved_segment_is_about_as_large_as_what_is_new_and_the_newest_rebuild_the_memory():
    memory, rng, segments = Reservoir("m", KUHN, 6400, CPU), np.random.default_rng(0), []
    for start in range(0, 60_000, 300):
        memory.add(numbered(start, 300), rng)
        segment, needed = memory.unsaved()
        segments = [*segments, segment][-needed:]
        assert len(segment["m.slots"]) <= 2 * 300 + 100
        rebuilt = Reservoir("m", KUHN, 6400, CPU)
        rebuilt.restore_notes(memory.notes())
        for saved in segments:
            rebuilt.restore_segment(saved)
        assert np.array_equal(rebuilt.samples().weights, memory.samples().weights)
    assert len(segments) <= 64


def test_the_card_model_is_within_three_hundredths_on_deals_that_it_never_saw():
    weights = fit_card_model(CardFit(), torch.device("cpu"), seed=0)
    rng, model = np.random.default_rng(99), CardModel(weights)
    assert weights[ERROR][0] <= 0.03
    for street in (0, 1):  # flops, then turns
        assert equity_error(weights, random_visible_cards(400, rng)[street::2]) <= 0.03
    deals = shuffled_deals(50, rng)
    rivers = visible_cards_of(deals[:, :2], deals[:, 4:], 3)
    assert np.array_equal(model.outputs(rivers)["equities"], standings(rivers))
    holes = np.uint8([parse_cards(hole) for hole in ("AsAh", "KdAd", "3s2h")])
    preflop = model.outputs(visible_cards_of(holes, deals[:3, 4:], 0))
    assert preflop["equities"] == pytest.approx([0.852, 0.670, 0.323], abs=0.015)
    assert preflop["histograms"].shape == (3, 50)


def test_the_card_model_travels_with_the_weights_and_is_not_fitted_again():
    weights = holdem_model().weights
    local = LocalDeepCfr("holdem", *TINY_HOLDEM, "cards.steps=999999", weights=weights)
    local.run(1)
    for name in filter(lambda name: name.startswith("cards."), weights):
        assert np.array_equal(local.trainer.weights()[name], weights[name])


@pytest.mark.parametrize("name", ["advantages", "policy", "cards"])
def test_random_bytes_are_refused_or_evaluated_safely(name):
    model, rng = holdem_model().predictor().models[name], np.random.default_rng(0)
    refused = 0
    for high in (2, 53, 256) * 100:
        rows = rng.integers(high, size=(1, 7 if name == "cards" else 63), dtype=np.uint8)
        rows[:, 2:4] *= rng.random() < 0.5
        try:
            model.check({"observations": rows})
        except InputError:
            refused += 1
        else:
            (outputs,) = model.evaluate([{"observations": rows}])
            assert all(np.isfinite(array).all() for array in outputs.values())
    assert 0 < refused < 300


@NEEDS_CUDA
def test_holdem_on_a_gpu_gives_what_it_gives_on_the_cpu():
    local = LocalDeepCfr("holdem", *TINY_HOLDEM, "services.device=cuda")
    local.run(4)
    observations = local.do((9, 0, 0)).arrays["advantages.observations"]
    for name, rows in [
        ("advantages", observations),
        ("policy", observations),
    ]:
        cpu, gpu = (local.model().predictor(device) for device in ("cpu", "cuda"))
        assert gpu.models[name].device.startswith("cuda")
        here, there = (p.predict(name, {"observations": rows}).outputs for p in (cpu, gpu))
        for key, array in here.items():
            assert there[key] == pytest.approx(array, abs=1e-4)
