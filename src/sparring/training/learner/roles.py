"""An algorithm's trainer as the learner sees it, whichever optional roles it has."""

import logging
from collections.abc import Sequence

from sparring.algorithms.trainer import (
    CheckpointableTrainer,
    Counting,
    FinalFitter,
    Metrics,
    Pretrainer,
    Unit,
    WorkIssuer,
)
from sparring.errors import InputError
from sparring.runs.imports import Imports

log = logging.getLogger(__name__)


class TrainerRoles:
    """The roles are looked up once, because `isinstance` with a protocol is slow."""

    def __init__(self, trainer: CheckpointableTrainer) -> None:
        self.final_fit_share: float | None = None  # from the fit's start until it is saved
        self._issuer = trainer if isinstance(trainer, WorkIssuer) else None
        self._pretrainer = trainer if isinstance(trainer, Pretrainer) else None
        self._fitter = trainer if isinstance(trainer, FinalFitter) else None
        self._counter = trainer if isinstance(trainer, Counting) else None

    @property
    def lockstep(self) -> bool:
        return self._issuer is not None

    def open_work(self) -> Sequence[Unit]:
        return self._issuer.open_work() if self._issuer else ()

    def is_finished(self) -> bool:
        return self._issuer is not None and self._issuer.is_finished()

    def newest_metrics(self) -> Metrics:
        return self._counter.metrics() if self._counter else {}

    def pretrain_on(self, imports: Imports) -> None:
        if not (games := imports.total("games")):
            return
        if not self._pretrainer:
            raise InputError("this run's algorithm cannot learn from imported games")
        self._pretrainer.pretrain_on(games, imports.total("samples"), imports.parts())

    def is_pretraining(self) -> bool:
        return self._pretrainer is not None and self._pretrainer.is_pretraining()

    def needs_final_fit(self) -> bool:
        return self._fitter is not None and self._fitter.needs_final_fit()

    def final_fit(self) -> None:
        assert self._fitter
        self.final_fit_share = 0.0
        self._fitter.final_fit(self._on_progress)

    def _on_progress(self, share: float) -> None:
        if not share or int(10 * share) > int(10 * (self.final_fit_share or 0)):
            log.info("final fit: %.0f%%", 100 * share, extra={"final_fit": share})
        self.final_fit_share = share
