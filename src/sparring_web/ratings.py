"""Why a run's rating is missing, old or partial, and the command that measures the run."""

import functools
from pathlib import Path
from typing import NotRequired, TypedDict

from sparring.matches.exploiting import exploit_method
from sparring.runs.folder import RunFolder
from sparring.storage.files import is_locked
from sparring.v1.learner_pb2 import LearnerServiceGetStatusResponse as Status
from sparring_web.names import shell_word


class RatingGap(TypedDict):
    reason: str
    command: str  # empty if a rating is to come, or there is no checkpoint to measure
    measures: NotRequired[str]  # what the command measures


def rating_gap(folder: RunFolder, status: Status, closing: bool) -> RatingGap | None:
    """None if the newest version is fully rated.

    `closing` says that this server is about to exit, as the launcher's does when its work is done.
    """
    run_id, settings = folder.stored()
    rating, rated = status.rating, status.HasField("rating")
    exploitable = _is_exploitable(folder.path, run_id)
    # While a launcher lives, it or its evaluator will rate the newest version.
    ended = status.state == "stopped" and (closing or not is_locked(folder.logs))
    reasons = []
    if rated and rating.version < status.version:
        reasons += [f"This rating is older than the newest version, {status.version:,}."]
    if not rated or rating.version < status.version:
        if not settings.evaluation.share:
            reasons += ["Ratings are turned off for this run (evaluation.share = 0)."]
        elif ended:
            reasons += [f"The run stopped before {'that' if rated else 'any version'} was rated."]
        elif not rated:
            reasons += ["No version has been rated yet; the first rating will appear here."]
        elif status.state == "stopped":
            reasons += ["That version is being rated now."]
    if lacking := rated and exploitable and not rating.HasField("exploitation"):
        reasons += ["It was rated without local best response (evaluation.lbr_hands = 0)."]
    if not reasons:
        return None
    gap: RatingGap = {"reason": " ".join(reasons), "command": ""}
    follows = rated and settings.evaluation.share and not ended and not lacking
    if follows or not folder.checkpoints.paths():
        return gap
    path = shell_word(folder.path)
    if exploitable:
        return gap | {"measures": "exploitability", "command": f"sparring exploit {path}"}
    return gap | {"measures": "strength", "command": f"sparring match {path} random"}


@functools.lru_cache(maxsize=16)
def _is_exploitable(path: Path, run_id: str) -> bool:
    return bool(exploit_method(RunFolder(path).stored()[1]))
