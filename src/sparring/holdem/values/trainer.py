"""The learner's part: first the blueprint, and then the values and the first street."""

from collections.abc import Iterable
from typing import Any

from sparring.algorithms.trainer import Checkpointable, Counting, Metrics, Trainer, TrainerState
from sparring.holdem.blueprint.mccfr.model import POLICY_TABLE
from sparring.holdem.blueprint.mccfr.trainer import MccfrTrainer
from sparring.holdem.values.fit import ValueFit
from sparring.holdem.values.labels import OF_FLOPS, checked_labels
from sparring.holdem.values.names import FLOP_VALUES, PREFLOP, TURN_VALUES
from sparring.holdem.values.preflop import PreflopRounds, Progress
from sparring.holdem.values.settings import SearchRun
from sparring.kernels.arrays import Arrays, prefixed, under

OF_PREFLOP = f"{PREFLOP}."


class SearchTrainer(Trainer, Checkpointable, Counting):
    """The values' weights are published once the blueprint has its deals, which tells self-play
    to go on to solving. What belongs to the flop is stored only once there is a flop's label."""

    def __init__(
        self,
        settings: SearchRun,
        blueprint: MccfrTrainer,
        preflop: PreflopRounds,
        weights: Arrays,
        seed: int,
    ) -> None:
        self._blueprint, self._deals = blueprint, settings.labels.blueprint_deals
        self._turns = ValueFit(TURN_VALUES, settings.values, weights, seed)
        self._flops = ValueFit(FLOP_VALUES, settings.values, weights, seed)
        self._preflop = preflop

    def wants_experience(self) -> bool:
        return not self.can_train()

    def ingest(self, arrays: Arrays, *, current: bool = True) -> int:
        of_a_flop = under(OF_FLOPS, arrays)
        if not of_a_flop and "gains" not in arrays:
            return self._blueprint.ingest(arrays)
        labels = checked_labels(of_a_flop or arrays)
        (self._flops if of_a_flop else self._turns).add(labels)
        return labels.gains.size

    def can_train(self) -> bool:
        owes_steps = self._turns.owes_steps() or self._flops.owes_steps()
        return self._is_blueprint_due() or owes_steps or self._preflop.is_due(self._flops.spots)

    def train(self) -> Metrics | None:
        """The turns set the pace of the versions."""
        if self._is_blueprint_due():
            self._blueprint.train()
            return self.metrics()
        if self._turns.owes_steps():
            return self.metrics() if self._turns.train() else None
        if self._flops.owes_steps():
            self._flops.train()
            return None
        if not self._preflop.progress:
            self._preflop.begin(self._blueprint.weights()[POLICY_TABLE])
        self._preflop.step(self._flops.network())
        return None

    def metrics(self) -> Metrics:
        metrics = {**self._blueprint.metrics(), **self._turns.metrics()}
        if self._flops.spots:
            metrics |= {f"flop_{name}": figure for name, figure in self._flops.metrics().items()}
            metrics["preflop_rounds"] = self._preflop.rounds
        return metrics

    def weights(self) -> Arrays:
        weights = dict(self._blueprint.weights())
        if self._blueprint.notes.deals < self._deals and not self._turns.spots:
            return weights
        weights |= prefixed(OF_PREFLOP, self._preflop.published(weights[POLICY_TABLE]))
        self._preflop.write(weights[POLICY_TABLE])
        return {**weights, **self._turns.weights(), **self._flops.weights()}

    def state(self) -> TrainerState:
        blueprint, turns = self._blueprint.state(), self._turns.state()
        arrays = {**blueprint.arrays, **turns.arrays}
        notes = {**blueprint.notes, "values": dict(turns.notes)}
        if self._flops.spots:
            flops = self._flops.state()
            arrays |= prefixed(OF_FLOPS, flops.arrays)
            notes["flops"] = dict(flops.notes)
        if self._preflop.progress:
            arrays |= prefixed(OF_PREFLOP, self._preflop.progress._asdict())
        return TrainerState(arrays, notes)

    def unsaved_memory(self) -> tuple[Arrays, int]:
        turns, needed = self._turns.unsaved_memory()
        if not self._flops.spots:
            return turns, needed
        flops, needed_for_flops = self._flops.unsaved_memory()
        return {**turns, **prefixed(OF_FLOPS, flops)}, max(needed, needed_for_flops)

    def restore(self, state: TrainerState, segments: Iterable[Arrays]) -> None:
        notes: Any = state.notes
        saved = [*segments]
        self._blueprint.restore(state, ())
        self._turns.restore(TrainerState(state.arrays, notes["values"]), saved)
        if "flops" in notes:
            flops = TrainerState(under(OF_FLOPS, state.arrays), notes["flops"])
            self._flops.restore(flops, filter(None, (under(OF_FLOPS, each) for each in saved)))
        if progress := under(OF_PREFLOP, state.arrays):
            self._preflop.progress = Progress(**progress)

    def _is_blueprint_due(self) -> bool:
        notes = self._blueprint.notes
        return self._blueprint.can_train() or notes.published < self._deals <= notes.deals
