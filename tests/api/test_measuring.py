import numpy as np
import pytest

import sparring
from sparring.errors import InputError
from sparring.games.player import Player
from sparring.games.registry import find_game
from sparring.holdem.baselines import AlwaysFold
from sparring.holdem.player import StrategyPlayer
from sparring.holdem.rules.betting import CALL
from sparring.matches.arena import Batch
from sparring.matches.exploit_config import ExploitConfig
from sparring.matches.referee import Refereed
from sparring.matches.seating import choose_arena
from tests.builders import LocalDeepCfr, tiny_model
from tests.commands import command_json


def test_the_functions_give_what_the_commands_print(runs):
    run, shares = str(runs / "kuhn"), []
    played = sparring.match(
        sparring.load(run), "random", games=50, seed=3, on_progress=shares.append
    )
    assert played.to_dict() == command_json("match", run, "random", "--games", 50, "--seed", 3)
    assert (played.games, played.elo, bool(shares)) == (50, None, True)
    assert sparring.exploit(f"{run}:first").to_dict() == command_json("exploit", f"{run}:first")


def test_deep_cfr_and_alphazero_meet_in_a_game_that_both_can_learn(tmp_path):
    game = "game=tic_tac_toe"
    policy, searcher = tmp_path / "policy.safetensors", tmp_path / "searcher.safetensors"
    policy.write_bytes(LocalDeepCfr("kuhn", game, "traversal.traversals=10").model().encode())
    searcher.write_bytes(tiny_model(game, preset="connect_four").encode())
    result = sparring.match(policy, searcher, games=40, simulations=200)
    # An untrained policy moves at random, and search alone beats that.
    assert (result.games, result.score_interval[1] < 0.5) == (40, True)
    assert sparring.match(policy, "random", games=40).mbb_per_hand is not None


def test_a_holdem_player_needs_only_to_act_and_may_keep_its_own_state():
    class Caller(Player):
        def restart(self, games):
            self.seen = np.zeros(len(games.numbers), int)

        def inform(self, rows, actions):
            self.seen[rows] += 1

        def act(self, turn):
            return np.full(len(turn.rows), CALL)

    arena, caller = choose_arena(game := find_game("holdem")), Caller()
    folder = StrategyPlayer(betting := game.holdem().betting, AlwaysFold(betting))
    players = [Refereed(player, arena) for player in (folder, caller)]
    records = arena.play(players, Batch(np.arange(1, 20, 2), 0, ("a", "b")), lambda _: None)
    assert [record.result for record in records] == [-0.5] * 10
    assert caller.seen.tolist() == [1] * 10  # the small blind just folds
    with pytest.raises(InputError, match="gives its whole strategy"):
        arena.exploit(caller, arena.checked(ExploitConfig()), print)
