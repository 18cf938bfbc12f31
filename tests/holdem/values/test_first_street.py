"""The betting before the flop: exact equities, all-ins, and the solve that training makes."""

import numpy as np
import pytest
import scipy.optimize

import sparring
from sparring.holdem.arena import play_hands
from sparring.holdem.baselines import Random
from sparring.holdem.blueprint.game import Holdem
from sparring.holdem.cards.deck import HOLES, format_cards, shuffled_deals, visible_cards_of
from sparring.holdem.cards.equity import EXACT, HOLE_MASKS, duel_equities
from sparring.holdem.cards.kinds import COUNTS, EXAMPLES, KINDS, MEETINGS, preflop_edges
from sparring.holdem.cards.range_notation import class_name
from sparring.holdem.player import StrategyPlayer
from sparring.holdem.rules.betting import Betting
from sparring.holdem.rules.table import Table
from sparring.holdem.search import resolver
from sparring.holdem.values.all_ins import AllIns, answers
from sparring.holdem.values.first_street import FirstStreet
from sparring.holdem.values.labels import OF_FLOPS
from sparring.holdem.values.preflop import gains_of_a_deck, mean_gains
from sparring.kernels.arrays import prefixed
from sparring.runs.model_file import StoredModel
from tests.builders import holdem_player, restarted, search_model
from tests.holdem.values.test_training import made_up
from tests.known import STORED_5, unpacked

KIND = {class_name(format_cards(hole)): kind for kind, hole in enumerate(HOLES[EXAMPLES])}


def street_of(**table):
    return FirstStreet(Holdem(Table(**table)))


@pytest.mark.parametrize(("ours", "theirs"), [("AKs", "QQ"), ("72o", "76s"), ("55", "A5o")])
def test_a_kinds_edge_is_the_mean_over_every_deal_and_board(ours, theirs):
    hole = EXAMPLES[KIND[ours]]
    others = np.flatnonzero((KIND[theirs] == KINDS) & (HOLE_MASKS & HOLE_MASKS[hole] == 0))
    visible = visible_cards_of(HOLES[[hole] * len(others)], HOLES[:1, :1], 0)
    equities = duel_equities(visible, HOLES[others], EXACT, np.random.default_rng(0))
    assert len(others) == MEETINGS[KIND[ours], KIND[theirs]]
    edge = preflop_edges()[KIND[ours], KIND[theirs]]
    assert edge == pytest.approx(2 * equities.mean() - 1)


def test_the_edges_give_the_published_equities_against_a_random_hand():
    equities = (1 + np.average(preflop_edges(), axis=1, weights=MEETINGS)) / 2
    known = {"AA": 0.8520, "AKs": 0.6704, "22": 0.5033, "32o": 0.3230}
    assert {name: equities[KIND[name]] for name in known} == pytest.approx(known, abs=1e-4)


def test_the_answer_to_an_all_in_leaves_as_little_as_a_linear_program_does():
    strength = np.average(preflop_edges(), axis=1, weights=MEETINGS)
    worths = np.maximum(2000 * strength**3 + 300 * strength, -50)
    callers = np.linspace(0.3, 1, len(worths), dtype=np.float32)
    calls = answers(AllIns(callers[None], worths[None], np.array([100]), 20_000))[0]
    by_call = (20_000 * preflop_edges() - 100) * MEETINGS * callers / (MEETINGS @ callers)[:, None]
    best = scipy.optimize.linprog(
        c=np.append(np.zeros(len(calls)), 1),
        A_ub=np.column_stack([by_call, -np.ones(len(calls))]),
        b_ub=worths - 100,
        bounds=[(0, 1)] * len(calls) + [(None, None)],
    )
    assert (100 - worths + by_call @ calls).max() == pytest.approx(best.fun, abs=5)


def test_where_limping_is_ruinous_it_finds_the_known_game_of_push_or_fold():
    """At ten big blinds, the small blind pushes 58.3% and is called by 37.4%."""
    street = street_of(stacks=[1000, 1000], bet_sizes=[])
    gains = np.zeros((2, len(street.going), len(COUNTS)), np.float32)
    gains[0], gains[1] = 50, -50
    reach, push = street.solved(gains), street.trunk.child(0, 1000)
    shares = reach @ COUNTS / COUNTS.sum()
    assert shares[1, push] == pytest.approx(0.583, abs=0.01)
    assert shares[0, street.trunk.child(push, 1)] == pytest.approx(0.374, abs=0.01)


class BySeat:
    """In place of a network: whoever acts first on the flop gains 0.1, and the other 0.3."""

    def gains(self, features):
        return np.broadcast_to(0.3 - 0.2 * features.spots[:, -1:], features.holes.shape[:2])


def test_the_gains_over_flops_are_shifted_to_sum_to_zero():
    street, rng = street_of(stacks=[400, 400]), np.random.default_rng(0)
    reach = rng.random((2, len(street.trunk.states), len(COUNTS)), np.float32)
    gains = mean_gains(gains_of_a_deck(street, reach, BySeat(), rng), reach[:, street.going])
    assert gains[0] == pytest.approx(-0.1, abs=1e-4)
    assert gains[1] == pytest.approx(0.1, abs=1e-4)


def trainer_of(weights):
    settings = search_model().settings
    preflop = settings.preflop.model_copy(update={"flops_first": 1, "pace": 1.0, "decks": 2})
    algorithm = settings.model_copy(update={"preflop": preflop}).build_algorithm()
    return algorithm.trainer(weights, "cpu", 0)


def test_a_solve_that_is_stopped_within_a_round_ends_the_same_and_the_agent_plays_it(tmp_path):
    calm = trainer_of(search_model().weights)
    calm.ingest(made_up(1)._asdict())
    calm.ingest(prefixed(OF_FLOPS, made_up(4)._asdict()))  # held out, so every gain stays 0
    while "preflop.decks" not in calm.state().arrays:
        calm.train()
    stopped, segment = trainer_of(calm.weights()), calm.unsaved_memory()[0]
    stopped.restore(calm.state(), [segment])
    for trainer in (calm, stopped):
        trainer.train()
        assert (trainer.metrics()["preflop_rounds"], trainer.can_train()) == (1, False)
    weights = calm.weights()
    assert all(np.array_equal(weights[key], array) for key, array in stopped.weights().items())

    path = tmp_path / "model.safetensors"
    path.write_bytes(StoredModel("test", 2, 0, search_model().settings, weights).encode())
    agent = sparring.load(path)
    opening, answer = agent.strategy(), agent.strategy(moves=["allin"])
    limps = weights["preflop.ranges"][1, 0]
    # Aces, which are the last kind, never fold.
    assert opening.probabilities[EXAMPLES[:-1], 1] == pytest.approx(limps[:-1], abs=0.01)
    assert opening.probabilities[:, -1].max() < 1e-6  # an all-in of a hundred pots
    calls = answer.probabilities[EXAMPLES, 1]
    assert calls[KIND["KK"]] > 0.99 > 0.01 > calls[KIND["Q8s"]]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """Its stacks are 2,000, and its only raise is of the pot."""
    return unpacked("search", tmp_path_factory.mktemp("runs"), STORED_5)


def test_a_raise_of_another_size_is_solved_for_at_its_real_price(stored):
    agent, plain = sparring.load(stored), sparring.load(f"{stored}:search=none")
    assert agent.strategy(moves=["r300"]) == plain.strategy(moves=["r300"])
    opens = agent.strategy().probabilities[:, 2]

    def folds(player, raised):
        return np.average(
            player.strategy(moves=["r300", raised]).probabilities[:, 0], weights=opens
        )

    assert folds(plain, "r500") == folds(plain, "r850")
    assert folds(agent, "r500") < folds(agent, "r850") - 0.1
    calls = 1 - agent.strategy(moves=["r200", "r300", "r400", "allin"]).probabilities[EXAMPLES, 0]
    assert calls[KIND["KK"]] > 0.9 > 0.1 > calls[KIND["72o"]]


def test_it_plays_on_legally_after_raises_of_any_size(stored, monkeypatch):
    monkeypatch.setattr(resolver, "ITERATIONS", {0: 20, 1: 7, 2: 4, 3: 4})
    agent, rng = holdem_player(str(stored)), np.random.default_rng(0)
    odd = Betting(Table(stacks=[2000, 2000], bet_sizes=[0.01, 0.3, 0.6, 1.4]))
    seats = [agent, StrategyPlayer(odd, Random(odd))]
    for order in (seats, seats[::-1]):
        play_hands(agent.betting, restarted(order, 12), shuffled_deals(12, rng))  # which asserts it
    solver = agent.strategy._resolver
    assert any(board and solver.solves(actions, 0) for _, actions, board in solver._solutions)
