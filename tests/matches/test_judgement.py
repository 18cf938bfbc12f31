"""A judge's figures outlast the call that had the judge."""

import csv
import json

import pytest

import sparring
from sparring_web.catalog import Catalog
from sparring_web.tournaments import TournamentApi, TournamentRequest
from tests.builders import tiny_model
from tests.commands import command

GAME, PLAYERS = "tic_tac_toe", ["random", "greedy"]


@pytest.fixture
def judge(tmp_path):
    (path := tmp_path / "judge.safetensors").write_bytes(tiny_model(f"game={GAME}").encode())
    return f"{path}:simulations=8"


def stored(folder):
    results = json.loads((folder / "results.json").read_text())
    rows = csv.DictReader((folder / "ratings.csv").read_text("utf-8-sig").splitlines())
    return results, {row["player"]: row for row in rows}


def losses(result):
    return {rating.player: rating.value_loss.to_dict() for rating in result.ratings}


def test_a_call_without_the_judge_keeps_its_figures_everywhere(judge, tmp_path):
    options = {"game": GAME, "games": 6, "output": tmp_path / "t"}
    judged = sparring.match(*PLAYERS, judge=judge, **options)
    before = stored(tmp_path / "t")
    assert sparring.match(*PLAYERS, **options) == judged
    assert stored(tmp_path / "t") == before
    assert float(before[1]["random"]["loss_a_move"]) == judged.value_loss[0].mean > 0

    fewer = sparring.match(*PLAYERS, **options | {"games": 2})
    assert fewer == sparring.match(*PLAYERS, game=GAME, games=2, judge=judge)


def test_games_that_were_added_since_are_said_to_be_left_out(judge, tmp_path):
    folder, everyone = tmp_path / "t", [*PLAYERS, "mcts:simulations=5"]
    judged = losses(sparring.tournament(PLAYERS, game=GAME, games=4, judge=judge, output=folder))
    grown = losses(sparring.tournament(everyone, game=GAME, games=6, output=folder))
    assert grown["random"] == judged["random"] | {"unjudged_games": 8}
    assert (grown[everyone[2]]["moves_judged"], grown[everyone[2]]["unjudged_games"]) == (0, 12)
    assert stored(folder)[1]["greedy"]["unjudged_games"] == "8"

    options = "--game", GAME, "--games=6", "--output", folder
    assert "leaves out 2 games" in command("match", *PLAYERS, *options).stdout
    assert "leaves out 14 games" in command("tournament", *everyone, *options).stdout
    assert "leaves" not in command("tournament", *everyone, *options, "--judge", judge).stdout


def test_the_page_restores_figures_that_the_stored_results_lack(judge, tmp_path):
    options = {"game": GAME, "output": tmp_path / "t"}
    sparring.tournament(PLAYERS, games=2, judge=judge, **options)
    sparring.tournament(PLAYERS, games=4, **options)
    api, request = TournamentApi(Catalog([tmp_path])), TournamentRequest(tournament="t")
    shown = api.results(request)
    assert "leaves out 2 games" in shown["remarks"][-1]

    results, _ = stored(tmp_path / "t")
    del results["judge"]
    for rating in results["ratings"]:
        del rating["value_loss"]
    (tmp_path / "t/results.json").write_text(json.dumps(results))
    assert api.results(request) == shown
