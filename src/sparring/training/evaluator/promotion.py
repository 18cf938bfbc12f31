"""Whether a version replaces the best one. All the evidence counts, and it must be clear."""

import math
from collections.abc import Sequence
from statistics import fmean

from sparring.ratings.intervals import Z
from sparring.training.evaluator.elo_curve import OWN_VERSION, elo_lead
from sparring.v1.results_pb2 import MatchResult, Rating


def beats_the_best(ratings: Sequence[Rating], best: int) -> bool:
    """For the version of the last rating. The others are the run's, oldest first."""
    if ratings[-1].matches[-1].HasField("score"):
        lead = elo_lead(ratings, best)
        return lead is not None and lead.interval[0] > 0
    # Winnings are not transitive, so only matches against the best itself tell of it.
    meetings = [match for rating in ratings for match in rating.matches[-1:] if _is_of(match, best)]
    if not meetings or meetings[-1].mbb_per_hand <= 0:
        return False
    # Many versions in a row may each win by too little to show it alone.
    return _win_clearly(meetings[-1:]) or _win_clearly(meetings)


def _is_of(match: MatchResult, version: int) -> bool:
    own = OWN_VERSION.fullmatch(match.b)
    return own is not None and int(own[1]) == version


def _win_clearly(matches: Sequence[MatchResult]) -> bool:
    errors = [(match.mbb_per_hand - match.interval[0]) / Z for match in matches]
    return fmean(match.mbb_per_hand for match in matches) > Z * math.hypot(*errors) / len(errors)
