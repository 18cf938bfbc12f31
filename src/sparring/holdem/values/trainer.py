"""The learner's part: first the blueprint, and then the values."""

from collections.abc import Iterable

from sparring.algorithms.trainer import Checkpointable, Counting, Metrics, Trainer, TrainerState
from sparring.holdem.blueprint.mccfr.trainer import MccfrTrainer
from sparring.holdem.values.fit import ValueFit
from sparring.holdem.values.labels import checked_labels
from sparring.kernels.arrays import Arrays


class SearchTrainer(Trainer, Checkpointable, Counting):
    """The values' weights are published once the blueprint has its deals, which tells self-play
    to go on to solving turns."""

    def __init__(self, blueprint: MccfrTrainer, deals: int, values: ValueFit) -> None:
        self._blueprint, self._deals, self._values = blueprint, deals, values

    def wants_experience(self) -> bool:
        return not self.can_train()

    def ingest(self, arrays: Arrays, *, current: bool = True) -> int:
        if "gains" not in arrays:
            return self._blueprint.ingest(arrays)
        labels = checked_labels(arrays)
        self._values.add(labels)
        return labels.gains.size

    def can_train(self) -> bool:
        return self._is_blueprint_due() or self._values.owes_steps()

    def train(self) -> Metrics | None:
        if self._is_blueprint_due():
            self._blueprint.train()
            return self.metrics()
        return self.metrics() if self._values.train() else None

    def metrics(self) -> Metrics:
        return {**self._blueprint.metrics(), **self._values.metrics()}

    def weights(self) -> Arrays:
        is_finished = self._blueprint.notes.deals >= self._deals or self._values.spots
        return {**self._blueprint.weights(), **(self._values.weights() if is_finished else {})}

    def state(self) -> TrainerState:
        blueprint, values = self._blueprint.state(), self._values.state()
        notes = {**blueprint.notes, "values": dict(values.notes)}
        return TrainerState({**blueprint.arrays, **values.arrays}, notes)

    def unsaved_memory(self) -> tuple[Arrays, int]:
        return self._values.unsaved_memory()

    def restore(self, state: TrainerState, segments: Iterable[Arrays]) -> None:
        self._blueprint.restore(state, ())
        notes = state.notes["values"]
        assert isinstance(notes, dict)
        self._values.restore(TrainerState(state.arrays, notes), segments)

    def _is_blueprint_due(self) -> bool:
        notes = self._blueprint.notes
        return self._blueprint.can_train() or notes.published < self._deals <= notes.deals
