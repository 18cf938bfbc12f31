"""One seed gives the same games and the same figures, however they are asked for."""

import json
import signal
import subprocess
import sys

import pytest

import sparring
from tests.known import unpacked

KILLED_AFTER_A_BATCH = """
import json, os, pathlib, signal, sys, sparring
players, options = json.loads(sys.argv[1])
def on_progress(share):
    if pathlib.Path(options["output"], "games.jsonl").exists():
        os.kill(os.getpid(), signal.SIGKILL)
sparring.match(*players, **options, on_progress=on_progress)
"""
# Each takes several batches. The first player is not the first in the alphabet.
CASES = {
    "xiangqi": (["random", "{untrained}"], {"games": 132, "simulations": 2}),
    "connect_four": (["random", "mcts:simulations=5"], {"games": 260, "game": "connect_four"}),
    "leduc": (["random", "cfr:iterations=2"], {"games": 22_000, "game": "leduc"}),
    "holdem": (["random", "{holdem}"], {"games": 1100}),
    "search": (["random", "{holdem}:search=river"], {"games": 12}),
}


def stored_games(folder):
    lines = map(json.loads, (folder / "games.jsonl").read_text().splitlines())
    return sorted((game for line in lines for game in line["games"]), key=lambda g: g["number"])


def figures(result):
    """A tournament says the simulations once, and not for each of its matches."""
    return {key: value for key, value in result.to_dict().items() if key != "simulations"}


@pytest.mark.parametrize("case", CASES)
def test_a_seed_gives_the_same_games_and_figures_on_every_path(case, untrained, tmp_path):
    specs, options = CASES[case]
    models = {"untrained": untrained, "holdem": unpacked("holdem", tmp_path)}
    players = [spec.format(**models) for spec in specs]
    options = options | {"seed": 7}
    kept, cup, killed = tmp_path / "kept", tmp_path / "cup", tmp_path / "killed"

    plain = sparring.match(*players, **options)
    assert plain.games == options["games"]
    assert sparring.match(*players, **options, workers=2, output=kept) == plain

    tournament = sparring.tournament(players, **options, output=cup)
    assert figures(tournament.matches[0]) == figures(plain)
    assert stored_games(cup) == stored_games(kept)

    arguments = json.dumps([players, options | {"output": str(killed)}])
    ended = subprocess.run([sys.executable, "-c", KILLED_AFTER_A_BATCH, arguments])
    assert ended.returncode == -signal.SIGKILL
    assert 0 < len(stored_games(killed)) < plain.games
    assert sparring.match(*players, **options, output=killed) == plain
    assert stored_games(killed) == stored_games(kept)


@pytest.mark.parametrize("game", ["connect_four", "leduc", "holdem"])
def test_a_game_is_the_same_in_a_short_match_and_in_a_long_one(game, tmp_path):
    players = ["random", {"connect_four": "greedy", "leduc": "random", "holdem": "equity"}[game]]
    for games in (6, 40):
        sparring.match(*players, game=game, games=games, output=tmp_path / "extended")
    sparring.match(*players, game=game, games=40, output=tmp_path / "at once")
    assert stored_games(tmp_path / "extended") == stored_games(tmp_path / "at once")


def test_the_ratings_of_a_tournament_of_two_are_the_figures_of_their_match():
    match = sparring.match("greedy", "random", game="connect_four")
    best, _ = sparring.tournament(["random", "greedy"], game="connect_four").ratings
    assert (best.player, best.elo, best.interval) == ("greedy", match.elo, match.interval)
