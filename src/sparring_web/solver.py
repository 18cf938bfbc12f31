"""The API of the page's solver. It keeps one spot, so a new one stops and replaces the last."""

import dataclasses
import secrets
import threading
from pathlib import Path
from typing import Any

from pydantic import Field

from sparring.config.section import Section
from sparring.errors import NotFoundError
from sparring.holdem.rules.notation import parse_chips
from sparring.holdem.solver import shelf
from sparring.holdem.solver.background import BackgroundSolve
from sparring.holdem.solver.solution_file import SolutionFile
from sparring.holdem.solver.solving import SERVER_SHARE, SolveJob, SolveOptions
from sparring.holdem.solver.spot import Spot
from sparring.storage.spreadsheets import csv_text
from sparring_web.catalog import Catalog
from sparring_web.solved_place import place_view


class SpotForm(Section):
    """As it was typed."""

    board: str
    pot: str
    stack: str
    first: str  # player's range
    second: str
    bets: str
    raises: str
    allin: str  # the threshold
    rake: str
    locks: str  # one on each line
    percent: str  # of the pot, to reach

    @classmethod
    def of(cls, spot: Spot, target: float) -> "SpotForm":
        first, second = spot.ranges or ("any", "any")
        return cls(
            board=spot.board,
            pot=f"{spot.pot:.12g}",
            stack=f"{spot.stack:.12g}",
            first=first,
            second=second,
            bets=spot.bets.replace("\n", ";"),
            raises=spot.raises.replace("\n", ";"),
            allin="" if spot.allin_threshold is None else f"{spot.allin_threshold:.12g}",
            rake=spot.rake,
            locks="\n".join(lock.replace("\n", ",") for lock in spot.locks),
            percent=f"{100 * target:.12g}",
        )

    def spot(self) -> Spot:
        return Spot(
            self.board,
            parse_chips("pot", self.pot),
            parse_chips("stack", self.stack),
            self.bets,
            self.raises,
            [self.first, self.second],
            parse_chips("the all-in threshold", self.allin) if self.allin.strip() else None,
            self.rake,
            [line for line in self.locks.splitlines() if line.strip()],
        )

    def target(self) -> float:
        return parse_chips("the target", self.percent.removesuffix("%")) / 100


class NameRequest(Section):
    name: str = ""


class ShowRequest(Section):
    id: str
    moves: list[str] = Field([], max_length=2000)


class SaveRequest(Section):
    id: str
    name: str


@dataclasses.dataclass
class _Open:
    solving: BackgroundSolve
    form: SpotForm
    path: Path | None  # where it is saved
    id: str = dataclasses.field(default_factory=lambda: secrets.token_hex(16))


class SolverApi:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._open: _Open | None = None
        self._lock = threading.Lock()

    def start(self, form: SpotForm) -> dict[str, Any]:
        """A saved spot of which only the target has changed is solved further, and saved again."""
        path = self._saved_as(form)
        options = SolveOptions(form.target(), load=path, memory_share=SERVER_SHARE)
        job = SolveJob({} if path else vars(form.spot()), options)
        return self._begin(job, form, path)

    def saved(self, _: NameRequest) -> list[str]:
        self._catalog.refresh()
        return sorted(self._catalog.solutions)

    def open(self, request: NameRequest) -> dict[str, Any]:
        path = self._catalog.solution(request.name)
        job = SolveJob({}, SolveOptions(load=path))
        return self._begin(job, SpotForm.of(job.spot.spot, job.target), path)

    def save(self, request: SaveRequest) -> dict[str, str]:
        opened = self._find(request.id)
        path = shelf.to_save(self._catalog.roots[0], request.name)
        opened.solving.solution.result().save(path)
        opened.path = path
        return {"file": f"{shelf.FOLDER}/{path.name}"}

    def stop(self, request: ShowRequest) -> dict[str, str]:
        self._find(request.id).solving.stop()
        return {}

    def show(self, request: ShowRequest) -> dict[str, Any]:
        solving = self._find(request.id).solving
        if not solving.solution.done():
            return {"progress": solving.share, "plan": str(solving.job.plan or "")}
        solution, spot = solving.solution.result(), solving.job.spot
        return place_view(solution, spot, request.moves) | {"target": solving.job.target}

    def csv(self, request: ShowRequest) -> dict[str, str]:
        strategy = self._find(request.id).solving.solution.result().at(request.moves)
        return {"text": csv_text(strategy.table())}

    def _saved_as(self, form: SpotForm) -> Path | None:
        opened = self._open
        if not (opened and opened.path and opened.path.exists()):
            return None
        is_same = opened.form.spot() == form.spot()
        is_whole = SolutionFile(opened.path).record.digest == opened.solving.job.spot.digest
        return opened.path if is_same and is_whole else None

    def _begin(self, job: SolveJob, form: SpotForm, path: Path | None) -> dict[str, Any]:
        with self._lock:
            if self._open:
                self._open.solving.abandon()
            self._open = _Open(BackgroundSolve(job), form, path)
            return {"id": self._open.id, "form": form.model_dump()}

    def _find(self, name: str) -> _Open:
        opened = self._open
        if not opened or opened.id != name:
            raise NotFoundError("The server has another spot now, or has restarted; solve it again")
        return opened
