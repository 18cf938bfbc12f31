"""Agents inside OpenSpiel's own loops and measures."""

import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms import exploitability

import sparring


def test_openspiel_finds_a_policy_as_exploitable_as_we_do(runs):
    policy = sparring.load(runs / "kuhn").as_policy()
    theirs = exploitability.exploitability(pyspiel.load_game("kuhn_poker"), policy)
    assert theirs == pytest.approx(sparring.exploit(runs / "kuhn").exploitability, abs=1e-6)


@pytest.mark.parametrize("name", ["kuhn", "holdem", "connect_four", "xiangqi"])
@pytest.mark.parametrize("seat", [0, 1])
def test_a_bot_plays_whole_games_in_openspiels_loop(runs, name, seat):
    bot = sparring.load(f"{runs / name}:simulations=2").as_bot(seed=0)
    bots = [bot, pyspiel.make_uniform_random_bot(1 - seat, 0)][:: 1 - 2 * seat]
    returns = pyspiel.evaluate_bots(state := bot.game.new_initial_state(), bots, 0)
    assert (state.is_terminal(), sum(returns)) == (True, 0)
    replay = bot.game.new_initial_state()
    for action in state.history():
        assert action in replay.legal_actions()
        replay.apply_action(action)


def test_a_xiangqi_bot_takes_the_move_that_analyze_ranks_first(runs):
    agent = sparring.load(f"{runs / 'xiangqi'}:simulations=16")
    state = pyspiel.load_game("xiangqi").new_initial_state()
    state.apply_action(70 * 90 + 67)  # h2e2
    best = agent.analyze(["h2e2"]).moves[0].move
    ranks, files = np.divmod(divmod(agent.as_bot().step(state), 90), 9)
    assert best == "".join(f"{'abcdefghi'[f]}{9 - r}" for r, f in zip(ranks, files, strict=True))
    with pytest.raises(sparring.InputError, match="this agent plays xiangqi"):
        agent.as_bot().step(pyspiel.load_game("tic_tac_toe").new_initial_state())


def test_a_holdem_policy_sees_its_own_cards_and_the_board(runs):
    agent = sparring.load(runs / "holdem")
    state = (policy := agent.as_policy()).game.new_initial_state()
    for action in (51, 45, 0, 4, 250, 1, 50, 20, 1):
        state.apply_action(action)
    assert "AsKd" in state.information_state_string().replace("KdAs", "AsKd")
    found = agent.strategy(board="Ah7c2d", moves=["r250", "call"])
    ids = [1, *(int(action[1:]) for action in found.actions[1:])]
    expected = dict(zip(ids, found.probabilities[found.holes.index("AsKd")], strict=True))
    assert policy.action_probabilities(state) == pytest.approx(expected, abs=1e-5)
