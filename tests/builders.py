"""Small settings, models and experience for tests."""

import functools

import numpy as np

from sparring.games.player import MatchKind, NewGames
from sparring.games.random_play import random_moves
from sparring.games.registry import load_game
from sparring.players.registry import model_spec
from sparring.players.seat import Seat
from sparring.players.specs import ModelSpec
from sparring.runs.model_file import StoredModel
from sparring.runs.sources import read_overrides
from sparring.runtime.predictor import Prediction
from sparring.runtime.wire import pack
from sparring.v1.streams_pb2 import Chunk

TINY = [
    "network.width=16",
    "selfplay.games=32",
    "selfplay.max_plies=30",
    "search.simulations=4",
    "training.batch_size=64",
    "training.samples_per_insert=4",
    "training.min_samples=128",
    "training.window_share=1",
    "training.window=2000",
    "training.steps_per_version=10",
    "evaluation.games=4",
    "evaluation.simulations=4",
    'evaluation.opponents=["random"]',
]
# For real services. With the usual backlog, self-play runs up to 50,000 samples ahead while a test
# waits for something else, and the learner then trains on them all.
SHORT_BACKLOG = "services.max_backlog=500"
TINY_RUN = [*TINY, SHORT_BACKLOG, "evaluation.ladder=[]"]
BY_TREE = "search.method=gumbel"
RESNET = ["network.kind=resnet", "network.blocks=1"]


def tiny_settings(*changes, preset="xiangqi"):
    return read_overrides(preset, [*TINY, *changes]).fresh()


def tiny_model(*changes, preset="xiangqi", version=1, seed=0, run_id="test"):
    settings = tiny_settings(*changes, preset=preset)
    weights = settings.build_algorithm().trainer(None, "cpu", seed).weights()
    return StoredModel(run_id, version, 0, settings, weights)


class Flat:
    """A predictor with the same logit for every move, and a value of 0 for every position."""

    def __init__(self, logit=0.0):
        self.logit = logit

    def predict(self, model, inputs):
        logits = np.full(len(inputs["moves"]), self.logit, np.float32)
        values = np.zeros(len(inputs["counts"]), np.float32)
        return Prediction({"logits": logits, "values": values}, 1)


def random_env(game, count, plies, seed=0):
    """Games after random play, and the rows whose games go on."""
    rng, env = np.random.default_rng(seed), game.env(count)
    rows = np.arange(count, dtype=np.int32)
    for _ in range(plies):
        env.play(rows, random_moves(env.observe(rows), rng))
        rows = rows[env.observe(rows).endings == 0]
    return env, rows


def random_inputs(count, seed=0, game="xiangqi", plies=5):
    env, rows = random_env(load_game(game), count, plies, seed)
    now = env.observe(rows)
    return {"observations": now.observations, "counts": now.counts, "moves": now.moves}


def random_experience(count, seed=0):
    inputs = random_inputs(count, seed)
    return inputs | {
        "values": np.random.default_rng(seed).uniform(-1, 1, count).astype(np.float32),
        "policy": np.repeat(1 / inputs["counts"], inputs["counts"]).astype(np.float16),
        "results": np.array([1], np.int8),
        "endings": np.array([1], np.int8),
    }


def chunk_of(run_id, sequence, count=50, producer="test", **replaced):
    chunk = Chunk(run_id=run_id, producer=producer, sequence=sequence, samples=count)
    pack(random_experience(count, sequence) | replaced, chunk.arrays)
    return chunk


TINY_HOLDEM = [
    "network.width=16",
    "traversal.traversals=40",
    "traversal.unit=10",
    "training.batch_size=64",
    "training.advantage_steps=4",
    "training.policy_steps=4",
    "training.final_policy_steps=20",
    "training.memory=2000",
    "cards.labels=1000",
    "cards.steps=20",
    "evaluation.games=40",
    "evaluation.lbr_hands=4",
]


class LocalDeepCfr:
    """Deep CFR's actor and trainer in one process."""

    def __init__(self, preset, *changes, weights=None):
        self.settings = read_overrides(preset, changes).fresh()
        self.algorithm = self.settings.build_algorithm()
        self.trainer = self.algorithm.trainer(weights, self.settings.services.device, 0)

    def model(self, version=1):
        return StoredModel("test", version, 0, self.settings, self.trainer.weights())

    def do(self, unit):
        predictor = self.model().predictor(self.settings.services.device)
        return self.algorithm.actor(predictor, [self.settings.seed], lambda: unit).step()

    def run(self, halves):
        for _ in range(halves):
            for unit in self.trainer.open_work():
                self.trainer.ingest(self.do(unit).arrays)
            metrics = self.trainer.train()
            while self.trainer.can_train():
                self.trainer.train()
        if self.trainer.is_finished():
            self.trainer.final_fit(lambda _: None)
        return metrics


@functools.cache
def holdem_model(*changes):
    local = LocalDeepCfr("holdem", *TINY_HOLDEM, *changes)
    local.run(4)
    return local.model()


TINY_BLUEPRINT = [
    "buckets.flop=8",
    "buckets.turn=8",
    "buckets.river=8",
    "dealing.boards=10",
    "training.deals_per_version=2000",
    "services.threads=1",
    "cards.labels=1000",
    "cards.steps=20",
    "evaluation.games=40",
    "evaluation.lbr_hands=4",
]


@functools.cache
def blueprint_model(*changes, chunks=10):
    settings = read_overrides("holdem-blueprint", [*TINY_BLUEPRINT, *changes]).fresh()
    algorithm = settings.build_algorithm()
    trainer = algorithm.trainer(None, "cpu", 0)
    untrained = StoredModel("test", 1, 0, settings, trainer.weights())
    dealer = algorithm.actor(untrained.predictor("cpu"), [0], None)
    for _ in range(chunks):
        trainer.ingest(dealer.step().arrays)
    return StoredModel("test", 2, 0, settings, trainer.weights())


TINY_SEARCH = [*TINY_BLUEPRINT, "labels.blueprint_deals=4000", "labels.iterations=4"]


@functools.cache
def search_model():
    """Its values are fitted to three roughly solved turns."""
    settings = read_overrides("holdem-search", [*TINY_SEARCH, "labels.spots_a_flop=3"]).fresh()
    algorithm = settings.build_algorithm()
    trainer = algorithm.trainer(None, "cpu", 0)

    def model():
        return StoredModel("test", 2, 0, settings, trainer.weights())

    for steps in (9, 4):  # for the blueprint, and then a flop and its turns
        actor = algorithm.actor(model().predictor("cpu"), [0], None)
        for experience in filter(None, (actor.step() for _ in range(steps))):
            trainer.ingest(experience.arrays)
            while trainer.can_train():
                trainer.train()
    return model()


def holdem_player(text):
    spec = model_spec(text)
    game = spec.model.settings.game_entry()
    return spec.start(Seat(game, MatchKind.HOLDEM))


def restarted(players, games, seed=0):
    rng = np.random.default_rng(seed)
    for player in players:
        player.restart(NewGames.drawn(games, rng))
    return players


def uniform(observations, legal):
    return legal / legal.sum(axis=1, keepdims=True)


def spec_of(model):
    return ModelSpec("model", "model", {}, model)
