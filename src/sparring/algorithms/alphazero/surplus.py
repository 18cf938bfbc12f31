"""What AlphaZero spends surplus self-play on: deeper searches, and less reuse of each sample."""

from sparring.algorithms.algorithm import MAX_SIMULATIONS
from sparring.algorithms.alphazero.settings import MAX_TREE_NODES, SEARCH_SLOT, AlphaZeroSettings
from sparring.algorithms.surplus import adjusted
from sparring.algorithms.trainer import Supply

BUSY_TARGET, MOST_EFFORT = 0.9, 48.0
LEAST_REUSE, LEAST_GAMES = 1.0, 512


class Surplus:
    def __init__(self, settings: AlphaZeroSettings) -> None:
        self.effort = 1.0
        self._settings = settings
        self._replicas = 1

    def steer(self, supply: Supply | None) -> None:
        self._replicas = supply.replicas if supply else 1
        if supply and self._settings.training.samples_per_insert:  # without it, always busy
            self.effort = adjusted(self.effort, supply, BUSY_TARGET, MOST_EFFORT)
        else:
            self.effort = 1.0

    def metrics(self) -> dict[str, float]:
        choices = {
            "simulations": self.simulations(),
            "samples_per_insert": self.samples_per_insert(),
        }
        return {"effort": self.effort, **choices} if self.effort > 1 else {}

    def samples_per_insert(self) -> float:
        usual = self._settings.training.samples_per_insert
        return float(max(usual / self.effort**0.5, min(usual, LEAST_REUSE)))

    def simulations(self) -> int:
        settings, usual = self._settings, self._settings.training.samples_per_insert
        if SEARCH_SLOT.chosen(settings) or not usual:
            return settings.search.simulations
        deeper = self.effort * self.samples_per_insert() / usual
        return min(round(settings.search.simulations * deeper), MAX_SIMULATIONS)

    def games(self) -> int:
        """For each lane. With more games under way, each would be played by older weights."""
        most = self._settings.selfplay.games
        shared = max(most // self._replicas, min(most, LEAST_GAMES))
        return min(shared, MAX_TREE_NODES // self.simulations())
