import collections

import numpy as np
import pyspiel
import pytest

from sparring.algorithms.average_policy import softmax
from sparring.algorithms.deepcfr.strategy import match_regrets
from sparring.algorithms.deepcfr.traversal import traverse
from sparring.errors import InputError
from sparring.games.hidden import ENDED, Decisions, Steps
from sparring.holdem.blueprint.encoding import observations_of, views_of
from sparring.holdem.blueprint.game import HoldemDeals, street_equities
from sparring.holdem.cards.deck import RIVER
from sparring.holdem.rules.betting import ILLEGAL
from sparring.kernels.arrays import concatenate
from sparring.openspiel.hidden import SpielGame
from tests.builders import holdem_model, uniform


def evenly(decisions):
    return uniform(decisions.observations, decisions.legal).astype(np.float32)


def matched(advantages, legal, scales=(1, 1, 1)):
    return match_regrets(*(np.array([row]) for row in (advantages, legal, scales)))[0].tolist()


def test_regret_matching():
    assert matched([-3.0, -1, 5], [True, True, False]) == [0, 1, 0]
    assert matched([3.0, 1, -5], [True] * 3) == [0.75, 0.25, 0]
    assert matched([0.0, 0, 0], [True, False, True]) == [0.5, 0, 0.5]
    assert matched([-3.0, -1, -9], [True] * 3, scales=[1, 100, 1]) == [1, 0, 0]


def test_the_policy_is_a_distribution_whatever_the_logits():
    probs = softmax(np.array([[-1e4, -1e4, 1e4]], np.float32), np.array([[True, True, False]]))
    assert probs.tolist() == [[0.5, 0.5, 0]]


class OneChoice:
    """Player 0 takes 1 or 3."""

    def start(self):
        return Steps(np.zeros(1, np.int32), np.zeros(1, np.float32))

    def observe(self, deals, nodes):
        return Decisions(nodes, np.zeros((1, 1)), nodes, np.ones((1, 2), bool), np.ones((1, 2)))

    def baselines(self, deals, nodes):
        return np.zeros((1, 2), np.float32)

    def step(self, deals, nodes, actions):
        return Steps(np.full(len(nodes), ENDED), (1 + 2 * actions).astype(np.float32))


def test_values_of_1_and_3_give_one_sample_of_minus_1_and_1():
    collected = traverse(OneChoice(), 0, evenly, 0, np.random.default_rng(0))
    assert concatenate(collected.advantages).targets.tolist() == [[-1, 1]]
    assert not len(concatenate(collected.strategies).weights)


def test_shares_that_are_not_numbers_never_lead_to_an_illegal_action():
    class Forced(OneChoice):
        def observe(self, deals, nodes):
            return super().observe(deals, nodes)._replace(legal=np.array([[False, True]]))

        def step(self, deals, nodes, actions):
            taken.extend(actions)
            return super().step(deals, nodes, actions)

    taken = []
    traverse(Forced(), 1, lambda _: np.full((1, 2), np.nan, "f"), 0, np.random.default_rng(0))
    assert taken == [1]


def leaning(observations, legal):
    """A fixed strategy that differs from one information set to the next."""
    mix = np.random.default_rng(0).normal(0, 0.5, (observations.shape[1], legal.shape[1]))
    return softmax(observations.astype(np.float32) @ mix, legal)


def exact_sums(game, traverser):
    """Counterfactual regrets and the opponent's reach, by plain recursion on OpenSpiel."""
    regrets, reaches = collections.defaultdict(float), collections.defaultdict(float)

    def value(state, reach):
        if state.is_terminal():
            return state.returns()[traverser]
        if state.is_chance_node():
            return sum(p * value(state.child(a), reach * p) for a, p in state.chance_outcomes())
        seen, legal = np.array([game.encoding.observe(state)], np.float16), state.legal_actions()
        probs = leaning(seen, np.array([state.legal_actions_mask()], bool))[0]
        mine, values = state.current_player() == traverser, np.zeros(len(probs))
        for action in legal:
            values[action] = value(state.child(action), reach * (1 if mine else probs[action]))
        if mine:
            regrets[seen.tobytes()] += reach * (values - probs @ values) * (probs > 0)
        else:
            reaches[seen.tobytes()] += reach
        return probs @ values

    value(game.spiel.new_initial_state(), 1.0)
    return regrets, reaches


@pytest.mark.parametrize("traverser", [0, 1])
@pytest.mark.parametrize("name", ["kuhn_poker", "leduc_poker", "liars_dice(dice_sides=2)"])
def test_samples_are_the_exact_regrets_and_reaches_on_average(name, traverser):
    game, rng, count, asked = SpielGame(name), np.random.default_rng(0), 100_000, []

    def strategy(decisions):
        asked.append(len(decisions.players))
        return leaning(decisions.observations, decisions.legal)

    collected = traverse(game.deals(count, rng), traverser, strategy, 0, rng)
    regrets, reaches = exact_sums(game, traverser)
    assert sum(asked) <= len(regrets) + len(reaches)  # once for each information set
    for seen, target, visits in zip(*concatenate(collected.advantages), strict=True):
        mean = np.nan_to_num(target.astype(float)) * game.spiel.max_utility() * visits / count
        assert mean == pytest.approx(regrets.pop(seen.tobytes()), abs=0.025)
    for seen, _, visits in zip(*concatenate(collected.strategies), strict=True):
        expected = count * reaches.pop(seen.tobytes())
        assert abs(visits - expected) < 4.5 * np.sqrt(expected) + 2
    assert max([0, *reaches.values()]) < 1e-4


def test_thinning_keeps_fewer_of_the_deeper_samples_and_all_of_the_first():
    game, visits = SpielGame("kuhn_poker"), []
    for thinning in (0, 1):
        rng = np.random.default_rng(0)
        collected = traverse(game.deals(20_000, rng), 0, evenly, thinning, rng)
        visits.append([level.weights.sum() for level in collected.advantages])
    assert visits[0][-1] == visits[1][-1] == 20_000
    assert visits[1][0] / visits[0][0] == pytest.approx(0.5, abs=0.02)


class PlainDeals(HoldemDeals):
    """Real chips: no baselines, and every hand paid as the cards fell."""

    def baselines(self, deals, nodes):
        return 0 * super().baselines(deals, nodes)

    def step(self, deals, nodes, actions):
        tree, betting = self._game.tree, self._game.betting
        after = betting.after(tree.states[nodes], tree.actions[nodes, actions])
        won = street_equities(self.cards, RIVER, np.random.default_rng(0))[deals]
        children = tree.children[nodes, actions]
        return Steps(children, (betting.winnings(after, won) * (children == ENDED)).astype("f"))


def test_taking_the_luck_out_of_holdem_keeps_the_mean_and_cuts_the_noise():
    model = holdem_model("holdem.stacks=[1000,1000]", "holdem.bet_sizes=[1.0]")
    game, rng = model.settings.build_algorithm().game, np.random.default_rng(0)
    rest = np.setdiff1d(np.arange(52, dtype=np.uint8), [48, 45])
    batches = {HoldemDeals: [], PlainDeals: []}
    for _ in range(40):
        others = rng.permuted(np.tile(rest, (200, 1)), axis=1)
        deals = np.hstack([others[:, :2], np.tile(np.uint8([48, 45]), (200, 1)), others[:, 2:7]])
        for kind, means in batches.items():
            collected = traverse(kind(game, deals, rng, model.predictor()), 1, evenly, 0, rng)
            means.append(collected.advantages[-1].targets[0].astype(float))
    quiet, plain = (np.array(means) for means in batches.values())
    error = np.hypot(quiet.std(axis=0), plain.std(axis=0)) / np.sqrt(len(quiet))
    assert (np.abs(quiet.mean(axis=0) - plain.mean(axis=0)) < 3.5 * error).all()
    assert quiet.var(axis=0).sum() < plain.var(axis=0).sum() / 2


def test_no_two_betting_histories_have_the_same_features():
    model = holdem_model()
    game, visible = model.settings.build_algorithm().game, np.uint8([[51, 46, 30, 20, 10, 1, 2]])
    nodes = np.arange(len(game.tree.states))
    views = views_of(visible, model.predictor()).repeat(len(nodes), axis=0)
    features = game.encoding.features(observations_of(nodes, views))
    assert np.isfinite(features).all()
    assert len(np.unique(features @ np.random.default_rng(0).random(features.shape[1]))) == len(
        nodes
    )
    opened = dict(zip(game.tree.actions[0].tolist(), game.tree.children[0], strict=True))
    assert (features[opened[300]] != features[opened[500]]).any()


def test_features_know_the_street_of_each_card_but_not_the_names_of_the_suits():
    model = holdem_model()
    encoding = model.settings.build_algorithm().game.encoding

    def features(*visible):
        views = views_of(np.uint8([visible]), model.predictor())
        return encoding.features(observations_of(np.zeros(1), views))

    hand = (51, 46, 31, 22, 11, 1, 4)
    assert (features(*hand) == features(*(card ^ 1 for card in hand))).all()
    assert (features(*hand) != features(*hand[:5], 4, 1)).any()


def test_a_player_never_observes_the_other_hole_or_the_cards_to_come():
    model = holdem_model()
    game, rng = model.settings.build_algorithm().game, np.random.default_rng(0)
    cards = np.uint8([[0, 5, 51, 46, 31, 22, 11, 1, 4], [8, 9, 51, 46, 31, 22, 11, 40, 41]])
    deals, both = HoldemDeals(game, cards, rng, model.predictor()), np.arange(2, dtype=np.int32)
    on_the_flop = game.tree.children[game.tree.children[game.tree.children[0, 1], 1], 1]
    for node in (0, on_the_flop):
        here = deals.observe(both, np.int32([node, node]))
        assert here.infosets.tolist() == [0, 0]
        assert (here.legal == (game.tree.actions[node] != ILLEGAL)).all()


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("kuhn_poker(players=3)", "not for two players"),
        ("tiny_hanabi", "not zero-sum"),
        ("matrix_rps", "same time; try turn_based_simultaneous_game"),
        ("chess", "over 1,000 actions"),
        ("connect_four", "over 100,000 decisions"),
        ("leduc", "did you mean leduc_poker"),
        (pyspiel.hunl_game_string("fullgame"), "has the preset holdem"),
    ],
    ids=lambda text: text[:20],
)
def test_a_game_that_does_not_suit_is_refused_with_the_reason(name, cause):
    with pytest.raises(InputError, match=cause):
        SpielGame(name)
