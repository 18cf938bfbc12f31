import csv
import json
import subprocess

import pokerkit
import pytest

import sparring
from sparring.errors import InputError
from sparring.runtime.processes.die_with_parent import dying_with_parent
from sparring.xiangqi.records.reading import read_records
from tests.builders import tiny_model
from tests.known import unpacked
from tests.matches.players import faulty, faulty_engine
from tests.processes import SPARRING, contents, eventually


def lines(folder):
    return sorted((folder / "games.jsonl").read_text().splitlines())


def by_player(result):
    return {rating.player: rating for rating in result.ratings}


@pytest.fixture(scope="module")
def calm(untrained, tmp_path_factory):
    folder = tmp_path_factory.mktemp("calm")
    players = [f"{untrained}:simulations=200", "greedy", "random"]
    return players, folder, sparring.tournament(players, games=20, output=folder, anchor="random")


def test_a_round_robin_is_rated_and_written_for_other_tools(calm):
    players, folder, result = calm
    ratings = by_player(result)
    assert [rating.elo for rating in result.ratings] == sorted(
        (rating.elo for rating in result.ratings), reverse=True
    )
    assert (ratings["random"].elo, result.games, len(result.matches)) == (0, 60, 3)
    assert 0 < ratings["greedy"].interval[0] < ratings["greedy"].elo
    assert {(rating.games, rating.forfeits) for rating in result.ratings} == {(40, 0)}
    rows = list(csv.DictReader((folder / "ratings.csv").read_text("utf-8-sig").splitlines()))
    assert [(r["player"], float(r["elo"])) for r in rows] == [
        (p, r.elo) for p, r in ratings.items()
    ]

    points = dict.fromkeys(players, 0.0)
    for game in read_records(folder / "games.pgn"):
        red = {"1-0": 1, "1/2-1/2": 0.5, "0-1": 0}[game.result]
        points[game.tags["Red"]] += red / 40
        points[game.tags["Black"]] += (1 - red) / 40
    assert points == pytest.approx({player: rating.score for player, rating in ratings.items()})


def test_a_killed_tournament_ends_with_the_games_of_a_calm_one(calm, tmp_path):
    players, folder, result = calm
    words = ["tournament", *players[::-1], "--games=20", "--anchor=random", "-o", str(tmp_path)]
    with subprocess.Popen(dying_with_parent([*SPARRING, *words, "--workers=1"])) as killed:
        eventually(lambda: lines(tmp_path))
        killed.kill()
    assert len(lines(tmp_path)) < len(lines(folder))
    with (tmp_path / "games.jsonl").open("a") as file:
        file.write('{"format": 1, "a": "torn')
    resumed = sparring.tournament(players, games=20, output=tmp_path, anchor="random")
    assert resumed == result
    assert [line for line in lines(tmp_path) if "torn" not in line] == lines(folder)


def test_the_same_call_plays_nothing_and_a_new_player_only_its_own_games(calm, monkeypatch):
    (players, folder, result), before = calm, lines(calm[1])
    with monkeypatch.context() as patch:
        patch.delattr(subprocess, "Popen")
        assert sparring.tournament(players, games=20, output=folder, anchor="random") == result
    fewer = sparring.tournament(["random", "greedy"], games=4, output=folder)
    assert (fewer.games, lines(folder)) == (4, before)
    newcomer = players[0].replace("=200", "=2")
    gauntlet = sparring.tournament([newcomer, *players[1:]], games=2, output=folder, gauntlet=True)
    added = [json.loads(line) for line in set(lines(folder)) - set(before)]
    assert sorted((line["a"], line["b"]) for line in added) == [(newcomer, p) for p in players[1:]]
    assert gauntlet.games == 4


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"seed": 1}, "was played with seed = 0, not 1"),
        ({"clock": "1+0.1"}, "clock = none, not 1\\+0.1"),
        ({"clock": "1 minute"}, "SECONDS\\+INCREMENT"),
        ({"game": "connect_four"}, "game = xiangqi, not connect_four"),
        ({"anchor": "nobody"}, "the anchor 'nobody' is not among"),
        ({"players": ["greedy"]}, "from 2 to 100 players"),
        ({"players": ["greedy", "greedy"]}, "named twice"),
        ({"players": ["greedy", "mcts"], "game": "xiangqi"}, "only OpenSpiel's games"),
        ({"players": ["equity", "random"], "clock": "1"}, "a clock is for board games"),
        ({"games": 10_001}, "at most 10,000 games"),
    ],
)
def test_what_would_mix_with_the_stored_games_is_refused_and_changes_nothing(calm, changes, cause):
    before = contents(calm[1])
    with pytest.raises(InputError, match=cause):
        sparring.tournament(**{"players": ["greedy", "random"], "output": calm[1]} | changes)
    assert contents(calm[1]) == before


def test_a_trailing_slash_makes_no_new_player(tmp_path):
    run, flags = unpacked("xiangqi", tmp_path), {"games": 2, "simulations": 2, "workers": 1}
    first, second = (
        sparring.tournament(["random", name], anchor=name, output=tmp_path / "t", **flags)
        for name in (str(run), f"{run}/")
    )
    assert (first, len(lines(tmp_path / "t"))) == (second, 1)


def test_a_run_that_trains_on_keeps_its_version_and_another_run_is_refused(tmp_path, capsys):
    def play(**model):
        (path := tmp_path / "model.safetensors").write_bytes(tiny_model(**model).encode())
        found = sparring.tournament([path, "random"], games=2, simulations=2, output=tmp_path / "t")
        return by_player(found)[str(path)].version

    assert play(version=1) == play(version=2, seed=2) == 1
    assert "is now version 2, but stays version 1" in capsys.readouterr().err
    with pytest.raises(
        InputError, match=r"was version 1 of run test .* now version 1 of run other"
    ):
        play(run_id="other")


def test_an_engine_that_crashes_hangs_or_cheats_forfeits_and_the_rest_goes_on(tmp_path):
    causes = {"crash": "out of memory", "hang": "sent no bestmove", "illegal": "not a legal move"}
    engines, names = faulty_engine(tmp_path)[0], [f"e:depth=1,option.Fault={f}" for f in causes]
    options = {"engines": engines, "games": 2, "gauntlet": True, "move_timeout": 1}
    ratings = by_player(sparring.tournament(["random", *names], output=tmp_path / "t", **options))
    for name, cause in zip(names, causes.values(), strict=True):
        assert (ratings[name].forfeits, ratings[name].score, ratings[name].bound) == (2, 0, "upper")
        assert cause in ratings[name].first_forfeit
    for game in read_records(tmp_path / "t/games.pgn"):
        assert game.tags["Termination"].startswith("forfeit")
        assert game.outcome == ("1-0" if game.tags["Red"] == "random" else "0-1")


def test_in_holdem_a_forfeit_is_a_fold_and_pokerkit_reads_the_hands(tmp_path):
    players = ["always-call", "always-fold", faulty("cheats")]
    result = sparring.tournament(players, games=40, gauntlet=True, output=tmp_path)
    folds, broken = (by_player(result)[name] for name in ("always-fold", "cheats"))
    assert (broken.mbb_per_hand, broken.forfeits) == (
        -750,
        40,
    )  # both blinds, even where it could check
    assert by_player(result)["always-call"].mbb_per_hand == (750 - folds.mbb_per_hand) / 2
    with (tmp_path / "games.phhs").open("rb") as file:
        hands = list(pokerkit.HandHistory.load_all(file))
    assert len(hands) == 80
    assert all(list(hand)[-1].stacks == hand.finishing_stacks for hand in hands[:10])


def test_openspiels_algorithms_are_real_opponents():
    assert sparring.exploit("cfr:iterations=300", game="kuhn").exploitability < 0.001
    assert sparring.match("mcts", "greedy", game="connect_four", games=10).score >= 0.9
    best, worst = sparring.tournament(["random", "cfr"], game="kuhn", games=4000).ratings
    assert (best.player, best.mbb_per_hand) == ("cfr", -worst.mbb_per_hand)
    assert best.interval[0] > 0


def test_a_model_or_an_engine_wins_over_a_later_baseline_of_its_name(
    untrained, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cfr").write_bytes(untrained.read_bytes())
    assert sparring.match("cfr", "random", games=1, simulations=1).games == 2
    with pytest.raises(InputError, match="mcts needs one of depth"):
        sparring.match("mcts", "random", engines={"mcts": "true"})
