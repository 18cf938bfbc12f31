"""Decides when to ingest, when to train and at what rate."""

import math
from collections import Counter, deque
from collections.abc import Iterable

import numpy as np
from pydantic import BaseModel, JsonValue

from sparring.algorithms.alphazero.material import with_material
from sparring.algorithms.alphazero.memory import ReplayMemory
from sparring.algorithms.alphazero.network import build_network, prepare_to_train
from sparring.algorithms.alphazero.offline_dataset import OfflineDataset
from sparring.algorithms.alphazero.optimiser import GuardedOptimiser
from sparring.algorithms.alphazero.origins import origins_in
from sparring.algorithms.alphazero.plugins.loss import PluginLoss
from sparring.algorithms.alphazero.samples import checked_samples, samples_in
from sparring.algorithms.alphazero.settings import (
    AlphaZeroSettings,
    AlphaZeroTraining,
)
from sparring.algorithms.alphazero.surplus import Surplus
from sparring.algorithms.plugins.blame import blamed
from sparring.algorithms.plugins.loading import load_plugin
from sparring.algorithms.trainer import (
    Checkpointable,
    Effort,
    Metrics,
    Pretrainer,
    Steerable,
    Supply,
    Trainer,
    TrainerState,
)
from sparring.config.plugin_slot import LOSS_SLOT
from sparring.games.game import Game
from sparring.kernels.arrays import Arrays, column
from sparring.networks.compute import Compute
from sparring.networks.devices import seed_torch

RECENT_GAMES = 1000
OUTCOMES = ("draws", "first_player_wins", "first_player_losses", "cut_off")


def scheduled_rate(settings: AlphaZeroTraining, samples: int, steps: int) -> float:
    """A warm-up, an endless inverse-square-root decay, and a linear fall to the final rate."""
    rate = settings.learning_rate
    if settings.decay_samples:
        rate /= math.sqrt(1 + samples / settings.decay_samples)
    if settings.schedule_samples:
        fallen = min(max(2 * samples / settings.schedule_samples - 1, 0), 1)
        rate += fallen * (min(settings.final_learning_rate, rate) - rate)
    return rate * min(1, (steps + 1) / max(1, settings.warmup_steps))


class AlphaZeroNotes(BaseModel):
    """The trainer's part of checkpoint.json."""

    ingested: int
    games: int
    steps: int
    debt: float
    owed_for: int
    studied: int  # samples of pretraining
    effort: float
    multiplier: float
    rollbacks: int
    rng: dict[str, JsonValue]


class AlphaZeroTrainer(Trainer, Checkpointable, Pretrainer, Steerable):
    """The rate limit is a debt: each sample past the minimum adds `samples_per_insert` to it,
    and each step pays off a batch. Experience is taken only while less than a batch is owed, so
    the debt stays within a batch plus one chunk's worth, and neither side can wait for ever."""

    def __init__(
        self,
        settings: AlphaZeroSettings,
        game: Game,
        weights: Arrays | None,
        device: str,
        seed: int,
        compute: Compute,
    ) -> None:
        seed_torch(seed)
        prepare_to_train(settings, device, compute.threads)
        self._surplus = Surplus(settings)
        self._settings = settings.training
        self._selfplay = settings.selfplay
        self._game = game
        self._network = build_network(settings, game.encoding, weights, device)
        plugin = load_plugin(LOSS_SLOT, settings)
        blame = blamed(LOSS_SLOT.label(settings), plugin)
        extra_loss = blame(PluginLoss(plugin, game.encoding, self._network)) if plugin else None
        self._wants_origins = plugin is not None
        self._optimiser = GuardedOptimiser(self._network, settings.training, extra_loss, compute)
        self._memory = ReplayMemory(game.encoding, settings.training.window)
        self._rng = np.random.default_rng(seed)
        self._ingested = self._games = self._unsaved = self._steps = 0
        self._debt = 0.0
        self._owed_for = 0  # the newest samples, which ran up the debt
        self._segment_sizes: list[int] = []
        self._outcomes: deque[int] = deque(maxlen=RECENT_GAMES)
        self._endings: deque[int] = deque(maxlen=RECENT_GAMES)
        self._dataset: OfflineDataset | None = None
        self._pretrained = self._to_pretrain = 0  # imported samples, counted once a pass

    def pretrain_on(self, games: int, samples: int, parts: Iterable[Arrays]) -> None:
        self._to_pretrain = round(self._settings.import_passes * samples)
        if self._pretrained < self._to_pretrain:
            self._dataset = OfflineDataset(self._game, parts, games, samples)

    def is_pretraining(self) -> bool:
        return self._dataset is not None

    def wants_experience(self) -> bool:
        unlimited = not self._settings.samples_per_insert and not self._dataset
        return unlimited or not self.can_train()

    def can_train(self) -> bool:
        if self._dataset:
            return True
        if len(self._memory) < self._settings.min_samples:
            return False
        return not self._settings.samples_per_insert or self._debt >= self._settings.batch_size

    def ingest(self, arrays: Arrays, *, current: bool = True) -> int:
        samples = checked_samples(self._game, arrays, check_sums=self._settings.check_targets)
        results = column(arrays, "results", np.int8, None)
        endings = column(arrays, "endings", np.int8, len(results))
        origins, count = origins_in(arrays).after(self._games), len(samples.counts)
        shortfall = max(self._settings.min_samples - len(self._memory), 0)
        encoding = self._game.encoding
        self._memory.add(with_material(samples, encoding, self._selfplay, self._ingested), origins)
        if self._debt < self._settings.batch_size:
            self._owed_for = 0
        self._owed_for += count
        self._debt += max(count - shortfall, 0) * self._surplus.samples_per_insert()
        self._ingested += count
        self._games += len(results)
        self._unsaved += count
        self._outcomes.extend(np.where(endings == 0, 3, np.sign(results) % 3).tolist())
        self._endings.extend(endings.tolist())
        return count

    def train(self) -> Metrics | None:
        settings = self._settings
        rate = scheduled_rate(settings, self._ingested, self._steps)
        self._steps += 1
        if self._dataset:
            return self._pretraining_step(self._dataset, rate)
        self._debt = max(self._debt - settings.batch_size, 0)
        ends_pass = self._steps % settings.steps_per_version == 0
        # Early games are soon outgrown, so the window starts small and grows with the run.
        # The backlog that a stop takes in may be larger, and must not be paid for by a part of it.
        least = max(settings.min_samples, self._owed_for)
        among = max(int(settings.window_share * self._ingested), least)
        self._step(self._memory, among, rate, measure=ends_pass)
        if not ends_pass:
            return None
        games, endings = max(len(self._outcomes), 1), Counter(self._endings)
        shares = {name: self._outcomes.count(code) / games for code, name in enumerate(OUTCOMES)}
        reasons = enumerate(self._game.endings)
        shares |= {f"ended_by_{name}": endings[code] / games for code, name in reasons if name}
        counts = {"steps": self._steps, "memory": len(self._memory)}
        return self._optimiser.end_pass() | shares | counts | self._surplus.metrics()

    def steer(self, supply: Supply | None) -> None:
        self._surplus.steer(None if self._dataset else supply)

    def effort(self) -> Effort:
        return {"simulations": self._surplus.simulations(), "games": self._surplus.games()}

    def weights(self) -> Arrays:
        return self._optimiser.weights()

    def state(self) -> TrainerState:
        notes = AlphaZeroNotes(
            ingested=self._ingested,
            games=self._games,
            steps=self._steps,
            debt=self._debt,
            owed_for=self._owed_for,
            studied=self._pretrained,
            effort=self._surplus.effort,
            multiplier=self._optimiser.multiplier,
            rollbacks=self._optimiser.rollbacks,
            rng=dict(self._rng.bit_generator.state),
        )
        return TrainerState(self._optimiser.state(), notes.model_dump())

    def unsaved_memory(self) -> tuple[Arrays, int]:
        size, self._unsaved = min(self._unsaved, len(self._memory)), 0
        sizes = self._segment_sizes
        sizes.append(size)
        while len(sizes) > 1 and sum(sizes[1:]) >= len(self._memory):
            del sizes[0]
        samples, origins = self._memory.newest(size), self._memory.newest_origins(size)
        return samples._asdict() | origins._asdict(), len(sizes)

    def restore(self, state: TrainerState, segments: Iterable[Arrays]) -> None:
        notes = AlphaZeroNotes.model_validate(state.notes)
        self._ingested, self._steps, self._debt = notes.ingested, notes.steps, notes.debt
        self._pretrained, self._owed_for, self._games = notes.studied, notes.owed_for, notes.games
        self._optimiser.multiplier, self._optimiser.rollbacks = notes.multiplier, notes.rollbacks
        self._surplus.effort = notes.effort
        self._optimiser.restore(state.arrays)
        self._rng.bit_generator.state = notes.rng
        for segment in segments:
            self._memory.add(samples_in(segment), origins_in(segment))
            self._segment_sizes.append(len(segment["counts"]))

    def _pretraining_step(self, dataset: OfflineDataset, rate: float) -> Metrics | None:
        self._pretrained = min(self._pretrained + self._settings.batch_size, self._to_pretrain)
        last = self._pretrained == self._to_pretrain
        ends_pass = last or self._steps % self._settings.steps_per_version == 0
        self._step(dataset.memory, len(dataset.memory), rate, measure=ends_pass)
        if not ends_pass:
            return None
        metrics = self._optimiser.end_pass()
        metrics |= {"steps": self._steps, "imports_learned": self._pretrained / self._to_pretrain}
        if len(dataset.held_out.counts):
            metrics["held_out_accuracy"] = self._optimiser.accuracy(dataset.held_out)
        self._dataset = None if last else dataset
        return metrics

    def _step(self, memory: ReplayMemory, among: int, rate: float, *, measure: bool) -> None:
        settings = self._settings
        drawn = memory.drawn_rows(settings.batch_size, among, self._rng)
        samples = memory.samples(drawn)
        if settings.mirror:
            rows = len(samples.counts) // 2
            moves = int(samples.counts[:rows].sum())
            samples.observations[:rows], samples.moves[:moves] = self._game.encoding.mirrored(
                samples.observations[:rows], samples.moves[:moves]
            )
        origins = memory.origins(drawn) if self._wants_origins else None
        self._optimiser.step(samples, rate, self._steps, measure=measure, origins=origins)
