"""The numbers that steer the search. Scores are scaled so that each network's PIECE is the same."""

from typing import NamedTuple


class Margins(NamedTuple):
    # Ordering, in the policy's logits, for a quiet move that always cuts off
    history_key: float = 2.5
    follow_up_key: float = 2.5  # after the same move one ply ago, and again for two plies ago
    killer_key: float = 1.5
    history_rate: float = 0.015  # for each ply of depth

    # Reductions, in plies
    reduction_base: float = 0.8
    reduction_by_rank: float = 0.4  # times log(depth) log(rank)
    reduction_by_gap: float = 0.1  # times log(depth), for each logit below the best
    flat_gap: float = 0.0
    cut_node_reduction: float = 0.7
    worsening_reduction: float = 0.5
    pv_relief: float = 1.0  # for a node that is, or was, on the principal variation
    check_relief: float = 1.0
    capture_relief: float = 0.0

    # Pruning
    late_gap: float = 4.0  # any move so far below the best, for each ply of depth, is skipped
    late_moves: float = 1.0  # times the usual number of quiet moves that are searched
    futility: float = 115.0  # for each ply of depth
    reverse_futility: float = 95.0
    razor: float = 300.0
    null_depth: float = 3.0
    null_by_depth: float = 0.25
    capture_futility: float = 150.0  # at the horizon, for each point that the victim is worth
    trust_table: float = 1.0
    unknown_depth: float = 4.0

    # Extensions
    extended_checks: float = 1.0  # how many of a node's first moves go a ply deeper if they check
    singular_depth: float = 6.0
    singular_margin: float = 4.0  # for each ply of depth
    double_margin: float = 25.0  # beyond that, for a second ply
    negative: float = 1.0
    deeper: float = 60.0
    correction: float = 1.0
    fade: float = 240.0
