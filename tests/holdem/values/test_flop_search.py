"""A flop solved one street deep, and an agent that plays by it."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import sparring
from sparring.holdem.arena import play_hands
from sparring.holdem.baselines import Random
from sparring.holdem.cards.deck import HOLES, parse_cards, shuffled_deals
from sparring.holdem.cards.range_notation import parse_range
from sparring.holdem.cards.ranges import facing, possible_holes
from sparring.holdem.player import StrategyPlayer
from sparring.holdem.rules.betting import CALL, Betting
from sparring.holdem.rules.table import Table
from sparring.holdem.search import resolver
from sparring.holdem.values.equities import RankedRunouts
from sparring.holdem.values.flop_search import flop_solver
from tests.builders import blueprint_model, holdem_player, restarted, search_model
from tests.commands import command, command_json

FLOP, TO_THE_FLOP = "Ks9h5d", ["r300", "call"]
RANGES = "QQ+,AK,A5s,76s", "JJ-99,AQs,KQs,T9s"


class Constant:
    """In place of a network."""

    def __init__(self, gain):
        self.gain = gain

    def gains(self, features):
        return np.full(features.holes.shape[:2], self.gain, np.float32)


def solver_with(gain):
    betting, board = Betting(Table(stacks=[2300, 2300])), np.array(parse_cards(FLOP))
    state = betting.after(betting.after(betting.begin(1), np.array([300])), np.array([CALL]))
    ranges = np.array([parse_range(text) for text in RANGES]) * possible_holes(board)
    runouts = RankedRunouts(board)
    return flop_solver(betting, state, lambda: runouts, ranges, Constant(gain))


def test_with_no_gains_it_solves_the_flop_that_is_then_checked_down():
    solver, _ = solver_with(0)
    for _ in range(280):
        solver.iterate()
    sizes = {"bets": "none; flop=0.33,1", "raises": "0.75", "allin_threshold": 3}
    exact = sparring.solve(FLOP, pot=600, stack=2000, ranges=RANGES, **sizes)
    assert solver.exploitability() < 0.005 * 600
    assert solver.winnings(0) == pytest.approx(exact.value, abs=0.005 * 600)


def test_the_sampled_turns_add_up_to_each_holes_gain_of_the_pot():
    (solver, values), (_, plain) = solver_with(0.1), solver_with(0)
    reach = np.tile(solver.ranges[:, None], (1, len(values.stakes), 1)).astype(np.float32)
    holes = possible_holes(solver.game.runouts.board)
    assert len(set(values.turns)) == 49
    sampled = np.mean([values(0, reach, iteration) for iteration in range(49)], axis=0)
    gains = (sampled - plain(0, reach, 0))[:, holes] / facing(solver.ranges[1])[holes]
    expected = np.minimum(0.1 * 2 * values.stakes, 2300 - values.stakes)  # no more than is behind
    assert gains == pytest.approx(np.tile(expected[:, None], holes.sum()), abs=0.05)
    assert len(values.going) < len(values.stakes)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "search.safetensors"
    path.write_bytes(search_model().encode())
    return path


@pytest.fixture
def quickly(monkeypatch):
    monkeypatch.setattr(resolver, "ITERATIONS", {1: 14, 2: 4, 3: 4})


def test_a_model_with_values_searches_from_the_flop_and_says_so(model, quickly):
    spot = {"board": FLOP, "moves": TO_THE_FLOP}
    usual, named, plain = (
        sparring.load(f"{model}{option}").strategy(**spot)
        for option in ("", ":search=flop", ":search=turn")
    )
    assert usual == named != plain
    assert usual.actions == ["check", "r498", "r900"]
    assert command_json("match", model, "always-fold", "--games", 2)["a"] == f"{model}:search=flop"


def test_any_bet_on_the_flop_is_solved_for(model, monkeypatch):
    monkeypatch.setattr(resolver, "ITERATIONS", {1: 42})
    agent = sparring.load(model)
    small, shove = (agent.strategy(board=FLOP, moves=[*TO_THE_FLOP, bet]) for bet in ("r417", "a"))
    assert small.actions[:3] == ["fold", "call", "r1042"]  # three quarters of the real pot
    calls = dict(zip(shove.holes, shove.probabilities[:, 1], strict=True))
    assert calls["9s9d"] > 0.9 > 0.1 > calls["7c2c"]
    assert small.probabilities[:, 0].sum() < 0.4 * len(HOLES) < shove.probabilities[:, 0].sum()


def test_holes_that_differ_only_in_alike_suits_are_played_alike(model, quickly):
    found = sparring.load(model).strategy(board="Ks9s5d", moves=[*TO_THE_FLOP, "r417"])
    rows = dict(zip(found.holes, found.probabilities.tolist(), strict=True))
    assert rows["AhQh"] == rows["AcQc"] != rows["AsQs"]


def test_threads_that_share_an_agent_get_the_answers_that_one_would(model, quickly):
    def answer(agent, bet):
        return agent.strategy(board=FLOP, moves=[*TO_THE_FLOP, "check", bet])

    shared, alone, bets = sparring.load(model), sparring.load(model), ["r417", "r555"]
    shared.strategy(board=FLOP, moves=TO_THE_FLOP)
    with ThreadPoolExecutor(2) as threads:
        found = [*threads.map(answer, [shared] * 2, bets)]
    assert found == [answer(alone, bet) for bet in bets]


def test_it_plays_whole_hands_legally(model, quickly):
    agent, odd = holdem_player(str(model)), Betting(Table(bet_sizes=[0.01, 0.37]))
    seats, rng = [agent, StrategyPlayer(odd, Random(odd))], np.random.default_rng(1)
    for order in (seats, seats[::-1]):
        play_hands(agent.betting, restarted(order, 10), shuffled_deals(10, rng))  # which asserts it
    assert any(len(board) == 3 for _, _, board in agent.strategy._resolver._solutions)


def test_a_model_without_values_is_refused_with_the_way_out(tmp_path):
    (path := tmp_path / "blueprint.safetensors").write_bytes(blueprint_model(chunks=1).encode())
    said = command("match", f"{path}:search=flop", "random", status=2).stderr
    assert "use search=turn, or run `sparring train holdem-search`" in said


def test_the_botzone_zip_gets_the_search_that_fits(model, tmp_path):
    words = "export", model, "--format", "botzone", "--force", "-o", tmp_path / "bot.zip"
    assert command_json(*words)["search"] == "river"
