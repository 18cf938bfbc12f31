import numpy as np
import pytest
import torch

from sparring.algorithms.alphazero.averaging import WeightAverage
from sparring.algorithms.alphazero.loss import TrainingBatch
from sparring.algorithms.alphazero.network import build_network
from sparring.algorithms.alphazero.optimiser import GuardedOptimiser
from sparring.algorithms.alphazero.samples import checked_samples
from sparring.algorithms.alphazero.settings import AlphaZeroTraining
from sparring.algorithms.alphazero.trainer import scheduled_rate
from sparring.errors import InputError, SparringError
from sparring.games.registry import load_game
from sparring.kernels.arrays import offsets
from sparring.networks.adam import to_arrays
from tests.builders import RESNET, random_experience, tiny_settings

GAME = load_game("xiangqi")
SAMPLES = checked_samples(GAME, random_experience(64), check_sums=True)
POISONED = SAMPLES._replace(values=np.full(64, np.nan, np.float32))
AVERAGED = "training.averaging=0.1"


def new_trainer(*changes):
    return tiny_settings(*changes).build_algorithm().trainer(None, "auto", 0)


def new_optimiser(*changes):
    torch.manual_seed(0)
    settings = tiny_settings(*changes)
    network = build_network(settings, GAME.encoding, None, "auto")
    return network, GuardedOptimiser(network, settings.training)


def everything(network, optimiser):
    return (
        to_arrays(network.state_dict())
        | optimiser.state()
        | {f"average.{name}": weight for name, weight in optimiser.weights().items()}
    )


def equal(first, second):
    return all(np.array_equal(first[name], second[name]) for name in first)


@pytest.mark.parametrize("changes", [[], RESNET], ids=["sparse", "resnet"])
def test_training_fits_what_it_is_shown_and_reports_every_figure(changes):
    trainer = new_trainer("training.samples_per_insert=0", "training.mirror=false", *changes)
    experience = random_experience(128)
    experience["policy"][:] = 0
    experience["policy"][offsets(experience["counts"])[:-1]] = 1
    trainer.ingest(experience)
    first, *_, last = (metrics for _ in range(200) if (metrics := trainer.train()))
    assert last["policy_loss"] < first["policy_loss"] / 3
    assert last["value_loss"] < first["value_loss"] / 2
    assert last["explained_variance_after"] > 0.5
    assert last["first_player_wins"] == 1
    assert {"kl", "multiplier", "entropy", "explained_variance_before", "draws"} <= last.keys()


def test_a_backlog_taken_in_at_a_stop_is_all_trained_on_after_the_restart():
    changes = ["training.window=10000", "training.window_share=0.01", "training.min_samples=64"]
    changes += ["selfplay.material_weight=0"]
    stopped, resumed = new_trainer(*changes), new_trainer(*changes)
    for value in (1, 1, 1, 1, -1):
        stopped.ingest(random_experience(64) | {"values": np.full(64, value, np.float32)})
    resumed.restore(stopped.state(), [stopped.unsaved_memory()[0]])
    *_, last = (metrics for _ in range(100) if (metrics := resumed.train()))
    assert last["value_loss"] > 0.3  # the last chunk alone, with its one value, is fitted at once


def test_samples_per_insert_stays_within_its_band_and_never_deadlocks():
    trainer, rng, inserted, trained = new_trainer(), np.random.default_rng(0), 0, 0
    for turn in range(300):
        assert trainer.wants_experience() or trainer.can_train()
        if trainer.wants_experience():
            inserted += trainer.ingest(random_experience(int(rng.integers(1, 100)), turn))
        else:
            trainer.train()
            trained += 64
        assert 0 <= 4 * max(inserted - 128, 0) - trained < 64 + 4 * 100
    assert trained > 10_000


def test_the_schedule_warms_up_falls_in_its_second_half_and_stays_at_the_floor():
    settings = AlphaZeroTraining(
        learning_rate=2e-3,
        final_learning_rate=2e-4,
        schedule_samples=1000,
        decay_samples=0,
        warmup_steps=20,
    )
    points = [(0, 0), (0, 19), (500, 99), (750, 99), (1000, 99), (10**9, 99)]
    rates = [scheduled_rate(settings, *point) for point in points]
    assert rates == pytest.approx([1e-4, 2e-3, 2e-3, 1.1e-3, 2e-4, 2e-4])


def test_a_rate_with_no_schedule_decays_without_end():
    settings = AlphaZeroTraining(learning_rate=2e-3, schedule_samples=0, decay_samples=1000)
    rates = [scheduled_rate(settings, samples, 99) for samples in (0, 3000, 99_000, 9_999_000)]
    assert rates == pytest.approx([2e-3, 1e-3, 2e-4, 2e-5])


@pytest.mark.parametrize("steps", [400, 8000])
def test_the_average_lags_by_the_same_share_of_a_short_run_and_of_a_long_one(steps):
    layer = torch.nn.Linear(1, 1)
    average = WeightAverage(layer, 0.1)
    for step in range(1, steps + 1):
        torch.nn.init.constant_(layer.weight, step)
        average.update(step)
    assert 1 - float(average.tensors["weight"]) / steps == pytest.approx(0.1, abs=0.01)


def trained(trainer, steps):
    for _ in range(steps):
        trainer.train()
    return trainer


@pytest.mark.parametrize("changes", [[], RESNET], ids=["sparse", "resnet"])
def test_a_resumed_run_goes_on_from_its_newest_weights_and_publishes_their_average(changes):
    changes = [*changes, "training.samples_per_insert=0"]
    plain, stopped = (new_trainer(*changes, f"training.averaging={share}") for share in (0, 0.1))
    for trainer in (plain, stopped):
        trainer.ingest(random_experience(128))
        trained(trainer, 20)
    assert not equal(plain.weights(), stopped.weights())
    newest = {name: stopped.state().arrays[f"newest.{name}"] for name in plain.weights()}
    assert equal(plain.weights(), newest)

    algorithm = tiny_settings(*changes, AVERAGED).build_algorithm()
    resumed = algorithm.trainer(stopped.weights(), "auto", 0)
    resumed.restore(stopped.state(), [stopped.unsaved_memory()[0]])
    assert equal(trained(stopped, 20).weights(), trained(resumed, 20).weights())


@pytest.mark.parametrize(("before", "after"), [(0, 0.1), (0.1, 0)])
def test_averaging_may_be_turned_on_or_off_at_a_restart(before, after):
    stopped = new_trainer("training.samples_per_insert=0", f"training.averaging={before}")
    stopped.ingest(random_experience(128))
    model = trained(stopped, 20).weights()
    algorithm = tiny_settings(f"training.averaging={after}").build_algorithm()
    resumed = algorithm.trainer(model, "auto", 0)
    resumed.restore(stopped.state(), [stopped.unsaved_memory()[0]])
    assert equal(model, resumed.weights())


@pytest.mark.parametrize(
    ("column", "spoil", "reason"),
    [
        ("policy", lambda a: a * np.float16(1.05), "does not sum to 1"),
        ("policy", lambda a: a * np.float16("nan"), "policy target is not between"),
        ("values", lambda a: a + np.float32("inf"), "value target is not between"),
        ("moves", lambda a: a + 8100, "a move must be below"),
        ("moves", lambda a: a[1:], "wrong type or shape"),
        ("observations", lambda a: a + 8, "not one of xiangqi"),
        ("endings", lambda a: a[:0], "wrong type or shape"),
    ],
)
def test_bad_experience_is_refused_whole(column, spoil, reason):
    trainer, experience = new_trainer(), random_experience(200)
    with pytest.raises(InputError, match=reason):
        trainer.ingest(experience | {column: spoil(experience[column])})
    assert trainer.state().notes["ingested"] == 0
    assert not trainer.can_train()


def test_label_smoothing_is_spread_over_legal_moves_only():
    one_hot = np.zeros_like(SAMPLES.policy)
    one_hot[offsets(SAMPLES.counts)[:-1]] = 1
    batch = TrainingBatch(SAMPLES._replace(policy=one_hot), 0.05, torch.device("cpu"))
    rest, top = 0.05 / SAMPLES.counts, 0.95 + 0.05 / SAMPLES.counts
    entropy = -(top * np.log(top) + (SAMPLES.counts - 1) * rest * np.log(rest)).mean()
    assert batch.target_entropy() == pytest.approx(entropy, rel=1e-4)


def test_gradients_are_clipped():
    network, optimiser = new_optimiser("training.gradient_clip=0.001")
    optimiser.step(SAMPLES, 1e-3, 4, measure=False)
    norm = torch.nn.utils.get_total_norm([parameter.grad for parameter in network.parameters()])
    assert float(norm) == pytest.approx(0.001, rel=1e-3)


@pytest.mark.parametrize("changes", [[], RESNET, [AVERAGED]], ids=["sparse", "resnet", "averaged"])
def test_a_non_finite_loss_rolls_back_weights_and_optimiser_and_halves_the_multiplier(changes):
    network, optimiser = new_optimiser(*changes)
    optimiser.step(SAMPLES, 1e-3, 4, measure=True)
    optimiser.end_pass()
    kept = everything(network, optimiser)
    optimiser.step(SAMPLES, 1e-3, 4, measure=False)
    assert not equal(kept, everything(network, optimiser))
    optimiser.step(POISONED, 1e-3, 4, measure=False)
    assert equal(kept, everything(network, optimiser))
    assert (optimiser.multiplier, optimiser.rollbacks) == (0.5, 1)


@pytest.mark.parametrize(
    ("rollback", "cause"), [("true", "20 rollbacks in a row"), ("false", "rollback is off")]
)
def test_a_loss_that_stays_non_finite_stops_the_run(rollback, cause):
    _, optimiser = new_optimiser(f"training.nonfinite_rollback={rollback}")
    with pytest.raises(SparringError, match=cause):
        for _ in range(20):
            optimiser.step(POISONED, 1e-3, 4, measure=False)


@pytest.mark.parametrize("guard", [True, False])
def test_the_entropy_guard_undoes_a_step_that_collapses_the_policy(guard):
    network, optimiser = new_optimiser(f"training.entropy_guard={str(guard).lower()}")
    kept = everything(network, optimiser)
    optimiser.step(SAMPLES, 3.0, 4, measure=True)
    assert equal(kept, everything(network, optimiser)) == guard
    assert optimiser.multiplier == (0.5 if guard else 1)


@pytest.mark.parametrize(
    ("kl_over_target", "multiplier"), [(5, 1 / 1.5 / 1.2), (3, 1 / 1.2), (1, 1), (0.4, 1.2)]
)
def test_kl_steers_the_multiplier(kl_over_target, multiplier):
    def one_pass(target):
        _, optimiser = new_optimiser(f"training.kl_target={target}")
        optimiser.step(SAMPLES, 0.05, 4, measure=True)
        return optimiser.end_pass()

    assert one_pass(one_pass(1)["kl"] / kl_over_target)["multiplier"] == pytest.approx(multiplier)


@pytest.mark.parametrize(("target", "rate", "bound"), [(1e-12, 0.05, 0.05), (100, 1e-4, 2)])
def test_the_multiplier_stays_within_its_bounds(target, rate, bound):
    _, optimiser = new_optimiser(f"training.kl_target={target}")
    for _ in range(12):
        optimiser.step(SAMPLES, rate, 4, measure=False)
        optimiser.end_pass()
    assert optimiser.multiplier == bound
