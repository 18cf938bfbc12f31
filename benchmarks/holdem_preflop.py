"""A first street, judged by a model's values for the flop, on flops that it never saw."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

import sparring
from benchmarks.table import Row
from sparring.holdem.blueprint.mccfr.model import POLICY_TABLE
from sparring.holdem.cards.kinds import COUNTS, EXAMPLES, MEETINGS, preflop_edges
from sparring.holdem.entry import holdem_of
from sparring.holdem.values.first_street import FirstStreet
from sparring.holdem.values.names import FLOP_VALUES
from sparring.holdem.values.network import ValueNetwork
from sparring.holdem.values.preflop import gains_of_a_deck, mean_gains
from sparring.kernels.arrays import Array, Floats
from sparring.ratings.intervals import standard_error, student_interval
from sparring.runs.folder import find_model

SAMPLES, DECKS_A_SAMPLE, SEED = 5, 12, 1_000_000
MET = MEETINGS[0].sum() / COUNTS.sum()  # the share of all holes that fit any one


def _values(street: FirstStreet, reach: Floats, gains: Floats) -> Array:
    """[seat, nodes, kinds], counterfactual, in big blinds."""
    solver, nodes = street.playing(reach, gains), range(len(street.trunk.states))
    values = np.array([solver.values(seat, nodes)[:, EXAMPLES] for seat in (0, 1)])
    return np.asarray(values / MET / street.betting.table.big_blind)


def _best_response(street: FirstStreet, chosen_by: Array, scored_by: Array) -> float:
    """What it gains in mbb/hand, as the mean over the seats. A choice that was scored by the
    sample that made it would look too good."""
    trunk, both = street.trunk, np.stack([chosen_by, scored_by])
    for node in trunk.layout.decisions[::-1]:
        actor, children = trunk.layout.actors[node], both[:, :, trunk.children(node)]
        best = children[0, actor].argmax(axis=0)
        both[:, actor, node] = children[:, actor, best, np.arange(len(best))]
        both[:, 1 - actor, node] = children[:, 1 - actor].sum(axis=1)
    gains = (both[1] - scored_by)[:, 0].mean(axis=0)
    return float(1000 * np.average(gains, weights=COUNTS))


def _all_in(model: Path, street: FirstStreet) -> Array:
    """[kinds]: what opening with one wins, in big blinds."""
    answer = sparring.load(f"{model}:search=none").strategy(moves=["allin"])
    calls = answer.probabilities[EXAMPLES, answer.actions.index("call")]
    stake = street.betting.effective_stack / street.betting.table.big_blind
    won = MEETINGS @ (1 - calls) + stake * (MEETINGS * preflop_edges()) @ calls
    return np.asarray(won / MEETINGS.sum(axis=1))


def _judged(path: Path, network: ValueNetwork) -> tuple[list[float], list[float]]:
    """For each sample: what a best response gains, and what the best kind's all-in does."""
    model = find_model(str(path))
    street = FirstStreet(holdem_of(model.settings.game_entry()))
    reach, rng, samples = street.read(model.weights[POLICY_TABLE]), np.random.default_rng(SEED), []
    for _ in range(SAMPLES):
        sums = np.sum(
            [gains_of_a_deck(street, reach, network, rng) for _ in range(DECKS_A_SAMPLE)], 0
        )
        samples.append(_values(street, reach, mean_gains(sums, reach[:, street.going])))
    values = np.array(samples)
    responses = [_best_response(street, values.sum(axis=0) - each, each) for each in values]
    shoves = _all_in(path, street) - values[:, street.trunk.layout.actors[0], 0]
    return responses, shoves[:, shoves.mean(axis=0).argmax()].tolist()


def _figure(samples: list[float], form: str) -> str:
    mean = float(np.mean(samples))
    low, high = student_interval(mean, standard_error(samples), len(samples) - 1)
    return f"{mean:{form}} [{low:{form}}, {high:{form}}]"


def against_blueprint(model: Path, blueprint: Path) -> Iterator[Row]:
    network = ValueNetwork(find_model(str(model)).weights, FLOP_VALUES)
    (responses, shoves), others = _judged(model, network), _judged(blueprint, network)
    what = "mbb/hand that a best response gains before the flop, by the learned values"
    yield Row(
        what, _figure(responses, ".0f"), f"the blueprint: {_figure(others[0], '.0f')}", "", True
    )
    what = "Big blinds that the best hand gains by opening all-in"
    beside, met = f"the blueprint: {_figure(others[1], '+.2f')}", bool(np.mean(shoves) <= 0.2)
    yield Row(what, _figure(shoves, "+.2f"), beside, "at most 0.2", met)
