"""The engine's search: alpha-beta where time or depth limits a sparse network, or the tree."""

from collections.abc import Callable, Collection

from sparring.algorithms.alphazero.model import PolicyValueModel
from sparring.algorithms.alphazero.search.searcher import MODEL
from sparring.games.game import ROW
from sparring.networks.sparse.forward import SparseForward
from sparring.runtime.predictor import LocalPredictor
from sparring.xiangqi.engine.alpha_beta.engine import AlphaBetaSearch
from sparring.xiangqi.engine.alpha_beta.table import new_table
from sparring.xiangqi.engine.limits import SearchLimits
from sparring.xiangqi.engine.task import SearchTask, Thought
from sparring.xiangqi.engine.tree_search import TreeSearch
from sparring.xiangqi.rules.game import XiangqiEnv


class EngineSearch:
    """Only the search that was last used is kept, so that the two stay within one cap."""

    def __init__(self, predictor: LocalPredictor, megabytes: int, threads: int = 1) -> None:
        self._predictor = predictor
        self._megabytes, self._threads = megabytes, threads
        self._search: AlphaBetaSearch | TreeSearch | None = None

    def forget(self) -> None:
        if self._search:
            self._search.forget()

    def warm_up(self, limits: SearchLimits) -> None:
        """For searches with such limits, so that no kernel or memory is loaded on the clock."""
        env = XiangqiEnv(1)
        env.set_up(0, "", ["b0c2", "b9c7", "c2b0", "c7b9"] * 2)
        moves, search = env.observe(ROW).moves.tolist(), self._suited_to(limits, on_the_clock=False)
        for _ in range(2):  # through a repetition, and then a reused tree
            search.think(
                env, moves, SearchLimits(simulations=8, depth=2), SearchTask([]), 1, lambda _: None
            )
        search.forget()

    def think(
        self,
        env: XiangqiEnv,
        allowed: Collection[int],
        limits: SearchLimits,
        task: SearchTask,
        lines: int = 1,
        report: Callable[[Thought], None] = lambda _: None,
    ) -> Thought:
        """For the best `lines` of the allowed moves."""
        search = self._suited_to(limits, on_the_clock=True)
        return search.think(env, allowed, limits, task, lines, report)

    def _suited_to(
        self, limits: SearchLimits, *, on_the_clock: bool
    ) -> AlphaBetaSearch | TreeSearch:
        model = self._predictor.models[MODEL]
        assert isinstance(model, PolicyValueModel)
        if isinstance(model.forward, SparseForward) and not limits.counts_simulations():
            if not isinstance(self._search, AlphaBetaSearch):
                self._search = None
                table = new_table(self._megabytes, on_the_clock=on_the_clock)
                self._search = AlphaBetaSearch(model.forward, table, self._threads)
        elif not isinstance(self._search, TreeSearch):
            self._search = TreeSearch(self._predictor, self._megabytes)
        return self._search
