"""External sampling (Lanctot et al., NIPS 2009), for many deals at once, a level at a time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sparring.arrays import Array, Floats, pick
from sparring.deepcfr.samples import Samples
from sparring.errors import InputError
from sparring.games.hidden import ENDED, Deals, Decisions

MAX_NODES = 20_000_000

Strategy = Callable[[Decisions], Floats]
"""[K, A], the probabilities that both players now act with."""


class Harvest(NamedTuple):
    advantages: list[Samples]  # the traverser's
    strategies: list[Samples]  # the opponent's
    nodes: int  # decision points visited


class _Level(NamedTuple):
    """B decision points at one depth, and the E actions that were tried at them."""

    decisions: Decisions
    shares: Floats  # [K, A]
    mine: Array  # [B] bool, whether the traverser moves
    kept: Array  # [B] bool, whether it gives a sample
    values: Floats  # [B, A] for player 0: guesses, replaced where an action is tried
    rows: Array  # [E]
    actions: Array  # [E]
    returns: Floats  # [E], to which the values of the next level are yet to be added
    going: Array  # which of the E are the next level's decision points


def traverse(
    deals: Deals, traverser: int, strategy: Strategy, thinning: float, rng: np.random.Generator
) -> Harvest:
    levels = _descend(deals, traverser, strategy, thinning, rng)
    harvest = Harvest([], [], sum(len(level.mine) for level in levels))
    below = np.zeros(0, np.float32)
    for level in reversed(levels):
        decisions, values, returns = level.decisions, level.values, level.returns
        shares = level.shares.take(decisions.infosets, axis=0)
        returns[level.going] += below
        # Where the opponent's action was sampled, the guesses stand in for the others, and
        # the sampled one's surprise corrects them all (Schmid et al., AAAI 2019).
        tried = level.mine[level.rows]
        sampled = level.rows[~tried]
        surprises = returns[~tried] - values[sampled, level.actions[~tried]]
        values[level.rows[tried], level.actions[tried]] = returns[tried]
        below = np.einsum("ba,ba->b", shares, values)
        below[sampled] += surprises

        rows = np.flatnonzero(level.mine & level.kept)
        advantages = (values[rows] - below[rows, None]) * (1 - 2 * traverser)
        advantages /= decisions.scales.take(decisions.infosets[rows], axis=0)
        harvest.advantages.append(_merged(decisions, rows, advantages))
        # The opponent's nodes are visited in proportion to its own reach, which is the weight
        # the average strategy needs.
        rows = np.flatnonzero(~level.mine & level.kept)
        harvest.strategies.append(_merged(decisions, rows, shares[rows]))
    return harvest


def _descend(
    deals: Deals, traverser: int, strategy: Strategy, thinning: float, rng: np.random.Generator
) -> list[_Level]:
    roots = deals.start().nodes
    owners = np.flatnonzero(roots != ENDED).astype(np.int32)
    nodes, keep = roots[owners], np.ones(len(owners))
    levels: list[_Level] = []
    while len(nodes):
        if sum(len(level.mine) for level in levels) + len(nodes) > MAX_NODES:
            raise InputError(f"a unit has over {MAX_NODES:,} decisions; lower traversal.unit")
        decisions = deals.look(owners, nodes)
        shares, infosets = strategy(decisions), decisions.infosets
        mine = (decisions.players == traverser)[infosets]
        tried = decisions.legal.take(infosets, axis=0)
        # One draw for a whole deal, so that the traverser's actions are compared on equal luck.
        theirs, draws = np.flatnonzero(~mine), rng.random(len(roots))
        tried[theirs] = False
        tried[theirs, pick(shares.take(infosets[theirs], axis=0), draws[owners[theirs]])] = True
        rows, actions = np.nonzero(tried)
        steps = deals.step(owners[rows], nodes[rows], actions)
        going = np.flatnonzero(steps.nodes != ENDED)
        kept, guesses = rng.random(len(nodes)) < keep, deals.guesses(owners, nodes)
        levels.append(
            _Level(decisions, shares, mine, kept, guesses, rows, actions, steps.values, going)
        )
        keep = (keep / np.bincount(rows) ** thinning)[rows[going]]
        owners, nodes = owners[rows[going]], steps.nodes[going]
    return levels


def _merged(decisions: Decisions, rows: Array, targets: Floats) -> Samples:
    infosets, count = decisions.infosets[rows], len(decisions.players)
    visits = np.bincount(infosets, minlength=count)
    met = np.flatnonzero(visits)
    sums = np.stack([np.bincount(infosets, action, count)[met] for action in targets.T], axis=1)
    means = np.where(decisions.legal[met], sums / visits[met, None], np.nan).astype(np.float32)
    observations = decisions.observations.take(met, axis=0)
    return Samples(observations, means.astype(np.float16), visits[met].astype(np.float32))
