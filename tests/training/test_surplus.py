import numpy as np
import pytest

from sparring.algorithms.deepcfr.barrier import Barrier
from sparring.algorithms.trainer import Supply
from sparring.errors import InputError
from sparring.networks.perceptron.samples import samples_in
from sparring.runs.folder import RunFolder
from sparring.runs.sources import read_overrides
from tests.builders import (
    BY_TREE,
    TINY_HOLDEM,
    Flat,
    LocalDeepCfr,
    random_experience,
    tiny_settings,
)
from tests.cluster import Cluster
from tests.commands import command
from tests.known import unpacked
from tests.processes import eventually

ON = "services.spend_surplus=true"


def supply_of(made, replicas=1):
    """If self-play could make so many times what the learner takes."""
    return Supply(replicas, 2, min(made, 1), max(1 - 1 / made, 0))


def test_it_is_on_in_the_presets_and_off_for_stored_runs_and_for_keys_that_it_would_steer(tmp_path):
    def is_on(*changes, preset="xiangqi"):
        return read_overrides(preset, changes).fresh().services.spend_surplus

    assert all([is_on(), is_on("seed=1"), is_on(preset="leduc"), is_on("selfplay.games=9", ON)])
    assert not is_on("search.simulations=32")
    assert not is_on("traversal.traversals=500", preset="leduc")
    assert not RunFolder(unpacked("kuhn", tmp_path)).stored()[1].services.spend_surplus
    stored = read_overrides("xiangqi").fresh().model_dump()
    resumed = read_overrides(None, ["training.samples_per_insert=2"]).over(stored)
    assert not resumed.services.spend_surplus


def test_alphazero_follows_its_replicas_and_a_checkpoint_keeps_its_choices():
    algorithm = read_overrides("xiangqi", ["network.width=16", BY_TREE]).fresh().build_algorithm()
    trainer = algorithm.trainer(None, "cpu", 0)
    for replicas, made in ((1, 0.6), (8, 4.8), (64, 38), (2, 1.2), (1, 0.6)):
        for _ in range(20):
            trainer.steer(supply_of(made / trainer.state().notes["effort"], replicas))
        effort, asked = trainer.state().notes["effort"], trainer.effort()
        assert effort == pytest.approx(max(made / 0.9, 1), rel=0.02)
        assert asked["games"] == max(2048 // replicas, 512)
        debt = trainer.state().notes["debt"]
        trainer.ingest(random_experience(4096 if not debt else 100))
        trainer.ingest(random_experience(100))
        reuse = (trainer.state().notes["debt"] - debt) / (200 if debt else 100)
        assert asked["simulations"] / 16 * 3 / reuse == pytest.approx(effort, rel=0.04)
        resumed = algorithm.trainer(trainer.weights(), "cpu", 0)
        resumed.restore(trainer.state(), [])
        assert resumed.effort()["simulations"] == asked["simulations"]


def test_an_actor_changes_its_games_and_simulations_and_loses_no_position():
    class Counting(Flat):
        rows = 0

        def predict(self, model, inputs):
            self.rows += len(inputs["counts"])
            return super().predict(model, inputs)

    algorithm, predictor = tiny_settings(BY_TREE).build_algorithm(), Counting()
    actor, trainer = algorithm.actor(predictor, [0]), algorithm.trainer(None, "cpu", 0)
    played = taken = 0
    for games, simulations in ((32, 4), (8, 16), (20, 4), (10**9, 8), (1, 4)):
        actor.steer({"games": games, "simulations": simulations})
        for _ in range(5):
            before, playing = predictor.rows, max(len(actor._rows), min(games, 32))
            if experience := actor.step():
                taken += trainer.ingest(experience.arrays)
            played += playing
        assert predictor.rows - before == pytest.approx(playing * (simulations + 1), rel=0.25)
    assert 0 <= played - taken <= 30  # the one game that is still going


def test_deep_cfr_gives_each_replica_a_unit_and_a_restarted_learner_goes_by_theirs():
    local = LocalDeepCfr(
        "leduc", "traversal.unit=100", "traversal.traversals=100", "training.advantage_steps=2"
    )
    saved = local.trainer.state()
    for _ in range(20):
        local.trainer.steer(Supply(4, 2, 0.8, 0))
    first = local.do(*local.trainer.open_work()).arrays
    assert local.run(1)["effort"] == 4
    units = local.trainer.open_work()
    assert units == [(1, 1, chunk, 4) for chunk in range(4)]
    chunks = [local.do(unit).arrays for unit in units]
    assert len({chunk["deals"].tobytes() for chunk in chunks}) == 4
    local.trainer.restore(saved, [])
    local.trainer.ingest(first)
    while local.trainer.can_train():
        local.trainer.train()
    assert local.trainer.open_work() == [(1, 1, 0)]
    local.trainer.ingest(chunks[2])
    assert local.trainer.open_work() == [units[0], units[1], units[3]]
    with pytest.raises(InputError, match="not open"):
        local.trainer.ingest(chunks[2])
    assert local.run(1)["traversals"] == 500
    for _ in range(20):
        local.trainer.steer(Supply(4, 2, 0.2, 0))  # they share too few cores
    assert "effort" not in local.run(1)


def test_the_extra_units_of_a_small_game_are_merged_into_weighted_means():
    local = LocalDeepCfr("leduc", "traversal.unit=100", "traversal.traversals=100")
    barrier = Barrier(local.settings.traversal, local.algorithm.game.encoding)
    parts, expected = [local.do((1, 0, chunk, 3)).arrays for chunk in range(3)], {}
    for part in parts:
        barrier.hold(part, current=True)
        for row, target, visits in zip(*samples_in(part, "advantages"), strict=True):
            expected.setdefault(row.tobytes(), []).append((target.astype(float), visits))
    (found,) = barrier.release(1).advantages
    assert len(found.weights) == len(expected) < sum(map(len, expected.values()))
    for row, target, visits in zip(*found, strict=True):
        targets, weights = zip(*expected[row.tobytes()], strict=True)
        assert visits == sum(weights)
        assert np.allclose(target, np.average(targets, 0, weights), atol=2e-3, equal_nan=True)


def test_a_replica_thins_surplus_samples_and_keeps_their_weight():
    local = LocalDeepCfr("holdem", *TINY_HOLDEM, "traversal.unit=200", "traversal.traversals=200")
    whole, thin = (
        local.do(unit).arrays["strategies.weights"] for unit in [(1, 0, 0), (1, 0, 0, 4)]
    )
    assert len(thin) < 0.35 * len(whole)
    assert np.sum(thin) == pytest.approx(np.sum(whole), rel=0.1)


def test_a_slow_learner_gets_deeper_searches_and_status_says_so(tmp_path):
    changes = [ON, "training.samples_per_insert=200", "services.max_backlog=200"]
    with Cluster(tmp_path, "xiangqi", *changes) as cluster:
        eventually(lambda: cluster.status().metrics.get("simulations", 0) > 4)
        assert "surplus self-play goes into" in command("status", cluster.folder.path).stdout
        cluster.learner.stop()
        words = ["train", "xiangqi", "--run", cluster.folder.path, "--redis", cluster.redis.url]
        command(*words, "--port=0", "--samples=1", "--set=services.spend_surplus=false")
        assert "effort" not in cluster.folder.checkpoints.verified_newest()[1].progress.metrics
