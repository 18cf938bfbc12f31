"""The numbers that steer the search. Scores are scaled so that each network's PIECE is the same."""

from typing import NamedTuple


class Margins(NamedTuple):
    # Added to the policy's logit, to make a quiet move's key
    history_key: float = 2.5  # for one that always cuts off
    killer_key: float = 1.1

    # Reductions, in plies
    reduction_base: float = 0.5
    reduction_by_rank: float = 0.41  # times log(depth) log(rank)
    reduction_by_gap: float = 0.1  # times log(depth), for each logit below the best
    worsening_reduction: float = 0.7
    pv_relief: float = 1.6  # for a node that is, or was, on the principal variation
    check_relief: float = 1.1
    capture_relief: float = 0.7

    # Pruning, for each ply of depth
    late_gap: float = 2.9  # any move so many logits below the best is skipped
    futility: float = 210.0
    reverse_futility: float = 160.0
    razor: float = 300.0
    null_by_depth: float = 0.2

    null_depth: float = 2.8  # that a null move's search is shallower by, at any depth
    late_moves: float = 0.75  # times 3 + depth², the quiet moves that an improving node searches

    correction: float = 1.2  # the weight of correction history
