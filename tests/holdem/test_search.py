import numpy as np
import pytest

import sparring
from sparring.algorithms.algorithm import Question
from sparring.holdem.arena import play_hands
from sparring.holdem.baselines import AlwaysCall, Random
from sparring.holdem.cards.deck import RIVER, parse_cards, shuffled_deals
from sparring.holdem.cards.range_notation import parse_range
from sparring.holdem.cards.ranges import HOLE_NUMBERS, EveryHole, floored
from sparring.holdem.exploit.river_best_response import RiverSpot
from sparring.holdem.player import StrategyPlayer
from sparring.holdem.reached_spots import sample_spot
from sparring.holdem.rules.betting import Betting
from sparring.holdem.rules.notation import parse_actions
from sparring.holdem.rules.table import Table
from sparring.holdem.search import resolver
from sparring.holdem.search.gadget import AT_A_STREETS_START, Gadget
from sparring.holdem.solver.payoffs import Pot
from sparring.holdem.solver.runouts import Runouts
from sparring.holdem.solver.solver import Game, Solver
from sparring.holdem.solver.suits import DISTINCT
from sparring.holdem.solver.tree import grow_subgame
from tests.builders import holdem_player, restarted
from tests.known import sized, unpacked

BOARD, TO_THE_RIVER = "Ks9h5d2c7s", ["r300", "call", "check", "r700", "call", "check", "check"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return unpacked("holdem", tmp_path_factory.mktemp("runs"))


def river_spot(betting, strategy, rng):
    return RiverSpot(betting, *sample_spot(betting, strategy, RIVER, rng))


def test_a_best_response_takes_little_on_a_river_that_is_searched(run):
    def share(search, bets):
        player = holdem_player(f"{run}:search={search}")
        spots = (
            river_spot(player.betting, player.strategy, np.random.default_rng(seed))
            for seed in range(sized(10))
        )
        return np.mean([spot.exploitability(bets, lambda: None) for spot in spots])

    assert share("river", [0.5, 1, 2]) < 0.02 < 0.2 < share("none", [0.5, 1, 2])
    assert share("river", [0.25, 0.75, 1.5, 4]) < 0.05


def test_the_rivers_best_response_to_always_call_shoves_what_is_ahead():
    betting, rng = Betting(Table(stacks=[300, 300])), np.random.default_rng(0)
    spot = river_spot(betting, AlwaysCall(betting), rng)
    found = sparring.exploit("always-call", method="river", hands=10)
    # A hand that is ahead is so by a half on average, and wins that much of its bet of one pot.
    assert spot.exploitability([], lambda: None) == pytest.approx(0.25, abs=0.03)
    assert found.interval[0] < found.river_exploitability == pytest.approx(99.5 / 4, rel=0.05)


def test_search_gives_the_blueprint_until_its_street_and_then_one_answer_everywhere(run):
    plain, agent = sparring.load(run), sparring.load(f"{run}:search=river")
    early = {"board": BOARD[:8], "moves": TO_THE_RIVER[:5]}
    assert agent.strategy(**early) == plain.strategy(**early)
    moves = [*TO_THE_RIVER, "check", "r1234"]
    found = agent.strategy(board=BOARD, moves=moves)
    assert found == sparring.load(f"{run}:search=river").strategy(board="5dKs9h2c7s", moves=moves)
    assert found != plain.strategy(board=BOARD, moves=moves)
    assert found.actions[:3] == ["fold", "call", "r2468"]  # half of the real pot, untranslated
    assert sorted(set(found.probabilities.sum(axis=1).round(5))) == [0, 1]

    row = dict(zip(found.actions, found.probabilities[found.holes.index("Kd2d")], strict=True))
    question = Question("", moves, 1, "2dKd", BOARD, search="river")
    served = plain._model.analyse(question)
    assert served == agent.analyze(moves, hole="Kd2d", board=BOARD)
    assert {move.move: move.probability for move in served.moves} == row

    player, state = holdem_player(f"{run}:search=river"), Betting(Table()).begin(1)
    memory = np.zeros(1, np.int32)
    for action in np.array([[300], [1], [1], [700], [1], [1], [1], [1], [1234]], np.int32):
        memory = player.strategy.translate(memory, state, action).smaller
        state = player.betting.after(state, action)
    played = EveryHole(player.strategy, np.array(parse_cards(BOARD))).options(memory, state)[1]
    assert played == pytest.approx(found.probabilities)


def test_a_safe_solve_holds_down_the_holes_that_the_opponent_was_not_thought_to_have():
    betting, board = Betting(Table()), np.array(parse_cards(BOARD))
    state = parse_actions(betting, TO_THE_RIVER)[1]
    subgame = grow_subgame(betting, state, {RIVER: resolver.SIZES[RIVER]}, Pot())
    pot, ours = 1400, parse_range("AA,KK,AK,KQ,K9s,QJs,JTs,T9s")

    def best_values(theirs, limits=None):
        ranges = floored(np.array([ours, parse_range(theirs)]), board, 1e-4)
        solver = Solver(Game(subgame, Runouts(board, ranges, DISTINCT), ranges))
        safely = limits is not None and Gadget(solver, 0, limits, AT_A_STREETS_START, pot)
        for _ in range(200):
            (safely or solver).iterate()
        return solver.values(1, [0], best=True)[0]

    limits = best_values("KJ,KT,A9,QQ,JJ,T8s,86s,99,55")
    trusting, safe = (best_values("KJ,KT,A9,QQ,JJ", given) for given in (None, limits))
    straight = HOLE_NUMBERS[*parse_cards("8c6c")]
    assert (trusting - limits)[straight] > 2 * max((safe - limits)[straight], 0.1 * pot)


def test_search_from_the_turn_plays_legally_against_bets_of_any_size(run, monkeypatch):
    monkeypatch.setattr(resolver, "ITERATIONS", {2: 4, 3: 4})
    agent = holdem_player(f"{run}:search=turn")
    odd = Betting(Table(bet_sizes=[0.01, 0.13, 0.37, 0.6]))

    class Small(Random):
        def options(self, memories, states, features):
            options = super().options(memories, states, features)
            options.probs[:, [0, -1]] = 0
            return options

    rng, seats = np.random.default_rng(0), [agent, StrategyPlayer(odd, Small(odd))]
    for order in (seats, seats[::-1]):
        deals = shuffled_deals(24, rng)
        play_hands(agent.betting, restarted(order, 24), deals)  # which asserts legality
    assert len(agent.strategy._resolver._solutions) > 8


def test_on_the_turn_a_shove_is_called_by_a_set_and_not_by_air(run):
    agent, moves = sparring.load(f"{run}:search=turn"), [*TO_THE_RIVER[:5], "allin"]
    found = agent.strategy(board=BOARD[:8], moves=moves)
    calls = dict(zip(found.holes, found.probabilities[:, 1], strict=True))
    assert found.actions == ["fold", "call"]
    assert calls["KhKd"] == 1
    assert calls["8d3c"] < 0.05


@pytest.mark.parametrize("search", ["none", "river"])
def test_the_nuts_are_never_folded(run, search):
    agent = sparring.load(f"{run}:search={search}")
    for hole, board, moves in [
        ("AsKs", "QsJsTs2d2c", [*TO_THE_RIVER, "allin"]),
        ("3d2h", "AsKsQsJsTs", [*TO_THE_RIVER, "r5000"]),
        ("AdAc", "", ["allin"]),
    ]:
        found = agent.analyze(moves, hole=hole, board=board)
        assert [move.probability for move in found.moves if move.move == "fold"] == [0]


def test_a_match_with_search_is_scored_by_aivat_and_cancels_what_both_players_share(run):
    found = sparring.match(f"{run}:search=river", f"{run}:search=river", games=20)
    assert (found.aivat, found.interval) == (True, [0, 0])
    assert sparring.match(run, "random", games=20).aivat is None


def test_search_is_refused_where_it_cannot_be(run, tmp_path):
    with pytest.raises(sparring.InputError, match="none, river, turn or flop, not 'preflop'"):
        sparring.load(f"{run}:search=preflop")
    with pytest.raises(sparring.InputError, match="search is for holdem"):
        sparring.match(f"{unpacked('kuhn', tmp_path)}:search=river", "random")
