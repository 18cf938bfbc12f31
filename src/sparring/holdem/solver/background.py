"""A solve on a thread of its own, for a server whose client looks in now and then."""

import threading
from concurrent.futures import Future

from sparring.errors import StoppedError
from sparring.holdem.solver.solution import Solution
from sparring.holdem.solver.solving import SolveJob


class BackgroundSolve:
    def __init__(self, job: SolveJob) -> None:
        self.job, self.solution = job, Future[Solution]()
        self.share = 0.0  # of the work that is done
        self._is_stopped = self._is_abandoned = False
        threading.Thread(target=self._run, daemon=True).start()

    def stop(self) -> None:
        """The solution will be the one so far."""
        self._is_stopped = True

    def abandon(self) -> None:
        """Nobody waits for the solution. If the job has an output, that still gets it."""
        self._is_stopped, self._is_abandoned = True, not self.job.output

    def _run(self) -> None:
        try:
            self.solution.set_result(self.job.run(self._on_progress, lambda: self._is_stopped))
        except Exception as error:  # for whoever asks for the solution
            self.solution.set_exception(error)

    def _on_progress(self, share: float) -> None:
        if self._is_abandoned:
            raise StoppedError("the solve was stopped")
        self.share = share
