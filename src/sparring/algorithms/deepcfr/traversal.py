"""External sampling (Lanctot et al., NIPS 2009), for many deals at once, a level at a time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sparring.errors import InputError
from sparring.games.hidden import ENDED, Deals, Decisions
from sparring.games.player import seat_sign
from sparring.kernels.arrays import Array, Floats
from sparring.kernels.compiled import kernel
from sparring.networks.perceptron.samples import WeightedSamples

MAX_NODES = 20_000_000

Strategy = Callable[[Decisions], Floats]
"""[K, A], the probabilities that both players now act with."""


class TraversalSamples(NamedTuple):
    advantages: list[WeightedSamples]  # the traverser's
    strategies: list[WeightedSamples]  # the opponent's
    nodes: int  # decision points visited


class _Level(NamedTuple):
    """B decision points at one depth, and the E actions that were tried at them."""

    infosets: Array  # [B]
    probs: Floats  # [K, A]
    mine: Array  # [K] bool, whether the traverser moves
    kept: Array  # [B] bool, whether it gives a sample
    values: Floats  # [B, A] for player 0: baselines, replaced where an action is tried
    rows: Array  # [E], ascending
    actions: Array  # [E]
    returns: Floats  # [E], to which the values of the next level are yet to be added
    going: Array  # which of the E are the next level's decision points


def traverse(
    deals: Deals, traverser: int, strategy: Strategy, thinning: float, rng: np.random.Generator
) -> TraversalSamples:
    levels = _descend(deals, traverser, strategy, thinning, rng)
    collected = TraversalSamples([], [], sum(len(level.kept) for _, level in levels))
    below = np.zeros(0, np.float32)
    for decisions, level in reversed(levels):
        level.returns[level.going] += below
        below = np.zeros(len(level.kept), np.float32)
        regrets, visits = np.zeros_like(level.probs), np.zeros(len(level.mine), np.float32)
        _back_up(level, below, regrets, visits)

        met = np.flatnonzero(visits * level.mine)
        units = decisions.scales.take(met, axis=0) * (visits[met, None] * seat_sign(traverser))
        collected.advantages.append(_samples(decisions, met, regrets[met] / units, visits))
        # The opponent's nodes are visited in proportion to its own reach, which is the weight
        # the average strategy needs.
        met = np.flatnonzero(visits * ~level.mine)
        collected.strategies.append(_samples(decisions, met, level.probs[met], visits))
    return collected


def _descend(
    deals: Deals, traverser: int, strategy: Strategy, thinning: float, rng: np.random.Generator
) -> list[tuple[Decisions, _Level]]:
    roots = deals.start().nodes
    owners = np.flatnonzero(roots != ENDED).astype(np.int32)
    nodes, keep, visited = roots[owners], np.ones(len(owners)), 0
    levels = []
    while len(nodes):
        if (visited := visited + len(nodes)) > MAX_NODES:
            raise InputError(f"a unit has over {MAX_NODES:,} decisions; lower traversal.unit")
        decisions = deals.observe(owners, nodes)
        probs, mine = strategy(decisions), decisions.players == traverser
        # One draw for a whole deal, so that the traverser's actions are compared on equal luck.
        draws = rng.random(len(roots))[owners]
        room = np.empty((2, len(nodes) * probs.shape[1]), np.int32)
        count = _branch(decisions.infosets, decisions.legal, probs, mine, draws, room)
        rows, actions = room[:, :count].copy()
        steps = deals.step(owners[rows], nodes[rows], actions)
        going = np.flatnonzero(steps.nodes != ENDED)
        kept, baselines = rng.random(len(nodes)) < keep, deals.baselines(owners, nodes)
        tried = (rows, actions, steps.values, going)
        levels.append((decisions, _Level(decisions.infosets, probs, mine, kept, baselines, *tried)))
        parents, thinned = rows[going], np.arange(probs.shape[1] + 1) ** thinning
        keep = (keep / thinned[np.bincount(rows)])[parents]
        owners, nodes = owners[parents], steps.nodes[going]
    return levels


@kernel
def _branch(
    infosets: Array, legal: Array, probs: Floats, mine: Array, draws: Array, out: Array
) -> int:
    """Lists (row, action) for each action of the traverser, and for one of the opponent."""
    count = 0
    for row, infoset in enumerate(infosets):
        if mine[infoset]:
            for action, allowed in enumerate(legal[infoset]):
                out[0, count], out[1, count] = row, action
                count += allowed
        else:
            out[0, count] = row
            out[1, count] = _sampled(probs[infoset], legal[infoset], draws[row])
            count += 1
    return count


@kernel
def _sampled(probs: Floats, legal: Array, draw: float) -> int:
    """A legal action, even if the probs are not numbers; rounding falls to the last with any."""
    chosen = 0
    for action, prob in enumerate(probs):
        if legal[action] and prob != 0:
            chosen, draw = action, draw - prob
            if draw < 0:
                break
    return chosen


@kernel
def _back_up(level: _Level, worth: Floats, regrets: Floats, visits: Floats) -> None:
    """Adds up each decision point's worth [B], and each information set's regrets and visits."""
    for index, row in enumerate(level.rows):
        action = level.actions[index]
        if level.mine[level.infosets[row]]:
            level.values[row, action] = level.returns[index]
        else:
            # The baselines stand in for the opponent's other actions, and the sampled one's
            # surprise corrects them all (Schmid et al., AAAI 2019).
            worth[row] = level.returns[index] - level.values[row, action]
    for row, infoset in enumerate(level.infosets):
        for action, value in enumerate(level.values[row]):
            worth[row] += level.probs[infoset, action] * value
        if level.kept[row]:
            visits[infoset] += 1
            for action, value in enumerate(level.values[row]):
                regrets[infoset, action] += value - worth[row]


def _samples(decisions: Decisions, met: Array, targets: Floats, visits: Floats) -> WeightedSamples:
    marked = np.where(decisions.legal.take(met, axis=0), targets, np.nan).astype(np.float16)
    return WeightedSamples(decisions.observations.take(met, axis=0), marked, visits[met])
