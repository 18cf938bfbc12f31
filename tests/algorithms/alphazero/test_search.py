import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms.minimax import alpha_beta_search

from sparring.algorithms.algorithm import Question
from sparring.algorithms.alphazero.analysis import analyse
from sparring.algorithms.alphazero.search.gumbel import halving_schedule
from sparring.algorithms.alphazero.search.searcher import Searcher
from sparring.algorithms.alphazero.settings import Search
from sparring.games.registry import load_game
from sparring.kernels.arrays import row_sums
from sparring.runtime.predictor import Prediction
from tests.builders import Flat, random_env, tiny_model
from tests.known import cases

XIANGQI = load_game("xiangqi")
ROW = np.zeros(1, np.int32)
METHODS = ["gumbel", "puct"]


def search(env, rows, predictor=None, rng=None, game=XIANGQI, **settings):
    roots = env.observe(rows)
    return Searcher(game, predictor or Flat(), Search(**settings), rng).search(
        env, rows, roots
    ), roots


def position(fen, moves=()):
    env = XIANGQI.env(1)
    env.set_up(0, fen, moves)
    return env


@pytest.mark.parametrize("case", cases("mates"), ids=lambda case: case["fen"][:20])
@pytest.mark.parametrize("seed", range(5))
def test_an_untrained_net_solves_the_known_mates(case, seed):
    simulations = {1: 1, 2: 800}[case["mate_in"]]
    analysis = analyse(
        XIANGQI, tiny_model(seed=seed).predictor(), Question(case["fen"], [], simulations)
    )
    assert analysis.moves[0].move in case["solutions"]
    assert (analysis.moves[0].proof, analysis.value) == ("win", 1)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("name", "plies"), [("tic_tac_toe", 3), ("dots_and_boxes(num_rows=2,num_cols=2)", 7)]
)
def test_proofs_agree_with_openspiels_minimax_even_when_a_player_moves_twice(method, name, plies):
    game, oracle, rng = load_game(name), pyspiel.load_game(name), np.random.default_rng(0)
    env, states = game.env(20), [oracle.new_initial_state() for _ in range(20)]
    rows = np.arange(20, dtype=np.int32)
    for _ in range(plies):
        actions = [int(rng.choice(state.legal_actions())) for state in states]
        env.play(rows, np.array(actions, np.uint16))
        states = [state.child(action) for state, action in zip(states, actions, strict=True)]
    summary, _ = search(env, rows, method=method, simulations=3000, root_moves=16)
    proven = 0
    for state, best in zip(states, summary.best, strict=True):
        mover = state.current_player()
        truth, _ = alpha_beta_search(oracle, state, maximizing_player_id=mover)
        after = state.child(int(summary.moves[best]))
        assert alpha_beta_search(oracle, after, maximizing_player_id=mover)[0] == truth
        assert summary.proofs[best] in (truth, 2)
        proven += summary.proofs[best] == truth
    assert proven >= 10


def test_it_does_not_walk_into_mate_in_one():
    fen = "3aka3/9/9/9/4C4/C8/9/7r1/9/3K5 b - - 0 1"  # Red threatens a4e4
    first, *_ = analyse(XIANGQI, Flat(), Question(fen, [], 2000)).moves
    assert analyse(XIANGQI, Flat(), Question(fen, ["h2i2"], 200)).value == 1
    assert analyse(XIANGQI, Flat(), Question(fen, [first.move], 200)).value < 1


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("logit", [0, -1e4])
def test_every_root_gets_its_simulations_and_a_distribution_over_its_moves(method, logit):
    env, rows = random_env(XIANGQI, 300, 6)
    rng = np.random.default_rng(0)
    summary, roots = search(env, rows, Flat(logit), rng, method=method, simulations=16)
    assert np.allclose(row_sums(summary.policy, roots.counts), 1, atol=1e-4)
    assert np.allclose(row_sums(summary.priors, roots.counts), 1, atol=1e-4)
    assert (row_sums(summary.visits, roots.counts) == 16)[roots.counts >= 8].mean() > 0.99
    owners = np.repeat(rows, roots.counts).astype(int) * 8100
    assert np.array_equal(np.sort(owners + summary.moves), np.sort(owners + roots.moves))
    assert np.array_equal(np.repeat(rows, roots.counts)[summary.best], rows)


def test_sequential_halving_spends_its_budget_as_the_paper_says():
    assert halving_schedule(8, 16)[:, 8].tolist() == [0] * 8 + [1] * 4 + [2, 2, 3, 3]
    summary, _ = search(position(""), ROW, simulations=16, root_moves=8)
    assert sorted(summary.visits[summary.visits > 0]) == [1, 1, 1, 1, 2, 2, 4, 4]
    assert summary.visits[summary.best[0]] == 4


class Counting(Flat):
    def __init__(self):
        super().__init__()
        self.sizes = []

    def predict(self, model, inputs):
        self.sizes.append(len(inputs["counts"]))
        return super().predict(model, inputs)


def test_a_round_of_halving_is_one_call_of_the_network_up_to_a_limit():
    search(position(""), ROW, few := Counting())
    assert few.sizes == [1, 8, 4, 2, 2]
    summary, roots = search(*random_env(XIANGQI, 3000, 0), many := Counting())
    assert many.sizes == [3000, *[6000] * 8]
    assert sorted(summary.visits[: roots.counts[0]])[-8:] == [1, 1, 1, 1, 2, 2, 4, 4]


@pytest.mark.parametrize(("rng", "visits"), [(None, 16), (np.random.default_rng(0), 10)])
def test_only_self_play_leaves_a_position_with_few_moves_short_of_simulations(rng, visits):
    env, rows = random_env(XIANGQI, 8, 0)
    env.set_up(0, "3k5/9/9/9/9/9/P8/9/9/5K3 w", [])
    summary, roots = search(env, rows, rng=rng)
    assert roots.counts[0] == 3
    assert summary.visits[:3].sum() == visits


class Biased:
    """Likes the moves that Connect Four lists last."""

    def predict(self, model, inputs):
        logits = inputs["moves"].astype(np.float32) / 2
        return Prediction({"logits": logits, "values": np.zeros(len(inputs["counts"]), "f4")}, 1)


def test_with_nothing_to_learn_from_values_gumbel_samples_the_prior():
    env, rows = random_env(load_game("connect_four"), 4000, 0)
    summary, _ = search(env, rows, Biased(), np.random.default_rng(0), simulations=2)
    prior = np.exp(np.arange(7) / 2) / np.exp(np.arange(7) / 2).sum()
    assert np.allclose(np.bincount(summary.moves[summary.best]) / 4000, prior, atol=0.025)
    assert np.allclose(summary.policy[:7], prior[summary.moves[:7]], atol=1e-5)


def test_root_noise_varies_puct_only_in_self_play():
    env, rows = random_env(XIANGQI, 50, 0)
    quiet, _ = search(env, rows, method="puct")
    noisy, _ = search(env, rows, rng=np.random.default_rng(0), method="puct")
    assert len(set(quiet.moves[quiet.best])) == 1
    assert len(set(noisy.moves[noisy.best])) > 10


def test_a_root_that_is_a_repetition_still_gets_a_legal_move():
    analysis = analyse(XIANGQI, Flat(), Question("", ["b0c2", "b9c7", "c2b0", "c7b9"] * 2, 50))
    assert (analysis.ending, len(analysis.moves)) == ("repetition", 44)
    assert analysis.moves[0].visits > 0


class Shuffler:
    """Is certain of one quiet move in each position, so that the tree is one long line."""

    def predict(self, model, inputs):
        boards = np.repeat(inputs["observations"], inputs["counts"], axis=0).astype(int)
        moves, values = inputs["moves"].astype(int), np.zeros(len(inputs["counts"]), "f4")
        quiet = boards[np.arange(len(moves)), moves % 90] == 0
        logits = 1e4 * quiet + 100 * ((moves * 7919 + boards[:, 90] * 104729) % 97)
        return Prediction({"logits": logits.astype("f4"), "values": values}, 1)


@pytest.mark.parametrize("method", METHODS)
def test_ten_thousand_simulations_finish_with_a_net_that_loves_shuffling(method):
    summary, _ = search(position(""), ROW, Shuffler(), method=method, simulations=10_000)
    assert summary.visits.sum() == 10_000
