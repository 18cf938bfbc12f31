import random
import re

import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms.minimax import alpha_beta_search

import sparring
from sparring.errors import InputError
from sparring.games.registry import find_game
from sparring.openspiel.infosets import every_infoset
from sparring.openspiel.sampled_policy import (
    DEFAULT_SAMPLES,
    equilibrium_of,
    exploitability_interval,
)
from sparring.openspiel.sequence_form import SequenceForm
from tests.builders import tiny_model
from tests.chat_server import chat_server, first_move, legal_moves
from tests.commands import command, command_json

# The chance of Bet in one of Kuhn's equilibria, by OpenSpiel's name for the state.
EQUILIBRIUM = {"0": 0.2, "2": 0.6, "1pb": 0.2 + 1 / 3, "2pb": 1}
EQUILIBRIUM |= {"0p": 1 / 3, "2p": 1, "1b": 1 / 3, "2b": 1}


def kuhn_exploit(reply, **arguments):
    with chat_server(m=reply) as server:
        return sparring.exploit("llm:model=m", game="kuhn", llms=server.llms, **arguments), server


def test_a_kuhn_equilibrium_measures_next_to_nothing():
    chances = {}

    def equilibrium(prompt):
        state = re.search("Information state: (.*)", prompt)[1]
        bets = chances.setdefault(state, random.Random(state)).random() < EQUILIBRIUM.get(state, 0)
        return f"Final answer: {'Bet' if bets else 'Pass'}"

    found, server = kuhn_exploit(equilibrium, samples=500)
    print("an equilibrium measures", found.exploitability, found.interval)
    assert 0 < found.exploitability < 0.03
    assert found.interval[0] <= found.exploitability < found.interval[1]
    assert (found.states, len(server.requests), len(set(server.prompts))) == (12, 6000, 12)


def test_the_interval_holds_an_equilibrium_although_few_samples_make_it_look_exploitable():
    game, rng = find_game("leduc_poker").spiel_game(), np.random.default_rng(0)
    form, policy = SequenceForm(game), equilibrium_of(game)
    truth = form.exploitability(policy)
    for _ in range(4):
        counts = rng.multinomial(DEFAULT_SAMPLES, policy)
        low, high = exploitability_interval(form, counts, rng)
        assert low <= truth < 0.1 < form.exploitability(counts) < high
    uniform = np.pad(every_infoset(game).legal, [(0, 0), (0, 1)]).astype(float)
    counts = rng.multinomial(DEFAULT_SAMPLES, uniform / uniform.sum(axis=1, keepdims=True))
    low, high = exploitability_interval(form, counts, rng)
    assert 2 < low < form.exploitability(uniform) < high < 2.7


def test_always_passing_measures_exactly_one_and_its_replies_are_kept(tmp_path):
    found, _ = kuhn_exploit(lambda _: "Final answer: Pass", samples=3, output=tmp_path)
    assert (found.exploitability, found.interval, found.unanswered_states) == (1, [1, 1], 0)
    assert "King" in found.costliest[0].description
    assert found.costliest[0].policy == {"Pass": 1, "Bet": 0}
    _, server = kuhn_exploit(lambda _: "Final answer: Pass", samples=4, output=tmp_path)
    assert len(server.requests) == 12


def test_a_model_that_never_answers_has_no_exploitability(tmp_path):
    with chat_server(m=lambda _: "Hmm.") as server:
        words = "exploit", "llm:model=m", "--game=kuhn", "--samples=1", f"--llm=llm={server.url}"
        found = command_json(*words, "--output", tmp_path)
        said = command(*words, "--output", tmp_path).stdout
    assert (found["unanswered_states"], found["illegal_replies"]) == (12, 48)
    assert not found.keys() & {"exploitability", "interval", "first_player_value"}
    assert "no exploitability: it gave no legal answer in 12 of 12 states" in said


def silent_in(*states):
    """It bets with a king, and passes with less."""

    def reply(prompt):
        state = re.search("Information state: (.*)", prompt)[1]
        return "Hmm." if state in states else f"Final answer: {'Bet' if '2' in state else 'Pass'}"

    return reply


def test_silence_before_a_bet_is_a_fold_and_gives_no_figure_if_it_makes_most_of_it():
    answered, silent = (kuhn_exploit(silent_in(*s), samples=1)[0] for s in ([], ["0b"]))
    assert (silent.exploitability, silent.unanswered_states) == (answered.exploitability, 1)
    folds_kings, _ = kuhn_exploit(silent_in("2b", "2pb"), samples=1)
    assert (folds_kings.exploitability, folds_kings.unanswered_states) == (None, 2)


def test_nobody_checks_for_a_model_that_gives_no_legal_answer():
    checks, silent = (kuhn_exploit(silent_in(*s), samples=1)[0] for s in ([], ["1p"]))
    assert checks.exploitability == 0.25
    # A jack can now check and beat the queen: half a chip more, in a third of one seat's hands.
    assert silent.exploitability == pytest.approx(0.25 + 0.5 / 3 / 2, abs=1e-6)
    assert {"Pass": 0, "Bet": 0, "(forfeits)": 1} in [state.policy for state in silent.costliest]


def test_leduc_is_asked_at_each_state_and_agrees_with_openspiel():
    with chat_server(m=first_move) as server:
        found = sparring.exploit("llm:model=m", game="leduc", llms=server.llms, samples=1)
    game = pyspiel.load_game("leduc_poker")
    assert len(set(server.prompts)) == 936
    uniform = pyspiel.UniformRandomPolicy(game).policy_table()
    firsts = {s: [(a, float(a == row[0][0])) for a, _ in row] for s, row in uniform.items()}
    assert found.exploitability == pytest.approx(pyspiel.exploitability(game, firsts))


@pytest.mark.parametrize("name", ["kuhn_poker", "leduc_poker", "liars_dice(dice_sides=3)"])
def test_the_sequence_form_agrees_with_openspiel_on_a_random_policy(name):
    names, _, legal, _ = every_infoset(game := find_game(name).spiel_game())
    weights = np.random.default_rng(0).random(legal.shape) ** 3 * legal
    table = {
        state: [(int(action), row[action] / row.sum()) for action in np.flatnonzero(row)]
        for state, row in zip(names, weights, strict=True)
    }
    expected = pyspiel.exploitability(game.spiel, table)
    form, never_forfeits = SequenceForm(game), np.pad(weights, [(0, 0), (0, 1)])
    assert form.exploitability(never_forfeits) == pytest.approx(expected, abs=1e-6)
    root, policy = game.spiel.new_initial_state(), pyspiel.TabularPolicy(table)
    value = pyspiel.expected_returns(root, policy, -1, True)[0]
    assert form.first_player_value(never_forfeits) == pytest.approx(value, abs=1e-6)


def test_holdem_is_too_large_to_exploit_an_llm_in():
    with pytest.raises(InputError, match="--game kuhn"):
        sparring.exploit("llm:model=m", llms={"llm": "http://127.0.0.1:9"})


def blundering(rate):
    """At tic-tac-toe: the worst move at that rate, and otherwise the best."""
    game, values = pyspiel.load_game("tic_tac_toe"), {}

    def value(state, action):
        if (key := str(after := state.child(action))) not in values:
            values[key] = alpha_beta_search(game, after, maximizing_player_id=0)[0]
        return values[key] * (1 - 2 * state.current_player())

    def reply(prompt):
        state = game.new_initial_state()
        for row, column in re.findall(r"(\d) (\d)", re.search("Moves so far: .*", prompt)[0]):
            state.apply_action(3 * int(row) + int(column))
        moves = dict(zip(legal_moves(prompt), state.legal_actions(), strict=True))
        choose = min if random.Random(prompt).random() < rate else max
        return f"Final answer: {choose(moves, key=lambda move: value(state, moves[move]))}"

    return reply


def test_a_judge_ranks_players_by_how_often_they_blunder_in_ten_games(tmp_path):
    (judge := tmp_path / "judge.safetensors").write_bytes(tiny_model("game=tic_tac_toe").encode())
    rates, losses = {"never": 0, "sometimes": 0.4, "often": 0.9}, []
    with chat_server(**{name: blundering(rate) for name, rate in rates.items()}) as server:
        for name in rates:
            arguments = {"game": "tic_tac_toe", "games": 10, "llms": server.llms, "judge": judge}
            found = sparring.match(f"llm:model={name}", "random", **arguments)
            losses.append(found.value_loss[0])
    print("losses a move", [loss.mean for loss in losses])
    assert losses[0].mean < 0.05 < losses[1].mean < losses[2].mean
    worst = losses[2].worst[0]
    assert worst.loss > 0.8
    assert worst.better not in (None, worst.move)
