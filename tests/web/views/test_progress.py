"""The list of runs, and a run's charts and ratings."""

import os
import re
import shutil
import subprocess

import pytest
from playwright.sync_api import expect

from sparring.runs.folder import RunFolder
from sparring.storage.locks import locked
from tests.browser import PHONE, state, tab
from tests.ledgers import append_line, read_lines
from tests.processes import call_page
from tests.web.views.copies import copied

GAME = '[Red "Sparring v5"]\n\n1. H2-E2 H9-G7 *\n'


def test_the_lists_of_runs_opponents_and_games_follow_the_disk(browser, runs, url):
    run = copied(runs, "xiangqi", "growing")
    shutil.rmtree(run / "games")
    with tab(browser) as index, tab(browser) as play, tab(browser) as games:
        index.goto(f"{url}/#/all")
        play.goto(f"{url}/#/run/growing/play")
        games.goto(f"{url}/#/run/growing/games")
        expect(index.get_by_role("link", name="growing")).to_be_visible()
        expect(play.get_by_label("Against")).to_have_value("v5")
        expect(games.get_by_text("No self-play game")).to_be_visible()

        copied(runs, "kuhn", "newcomer")
        models = run / "evaluator/models"
        shutil.copy(models / "v00000005.safetensors", models / "v00000009.safetensors")
        (run / "games").mkdir()
        (run / "games/00000001.pgn").write_text(GAME)
        expect(index.get_by_role("link", name="newcomer")).to_be_visible()
        expect(play.get_by_label("Against").locator("option").first).to_have_text("Version 9")
        expect(play.get_by_label("Against")).to_have_value("v5")
        expect(games.locator(".moves button")).to_have_count(2)


def test_the_first_network_is_not_called_the_best(page, url):
    page.goto(f"{url}/#/run/xiangqi/play")
    options = page.get_by_label("Against").locator("option")
    expect(options).to_have_text(["Version 5", "First version"])
    page.get_by_role("link", name="Progress").click()
    expect(page.locator(".rating td.prose")).to_have_text(["random", "its first version"])
    expect(page.locator(".rating")).not_to_contain_text("best")
    page.goto(f"{url}/#/run/holdem/play")
    expect(options).to_have_text(["Version 6", "Best so far (version 6)", "First version"])


def test_an_old_rating_names_its_version_and_a_missing_one_its_reason(page, runs, url):
    ratings = copied(runs, "kuhn", "behind") / "evaluator/ratings.jsonl"
    ratings.write_text("".join(ratings.read_text().splitlines(keepends=True)[:3]))
    (copied(runs, "kuhn", "unrated") / "evaluator/ratings.jsonl").unlink()
    rating = page.locator(".rating")

    page.goto(f"{url}/#/run/behind")
    expect(rating).to_contain_text("Rating of version 8")
    expect(rating).to_contain_text("Version 8 has an exploitability of 0.335")
    expect(rating).to_contain_text("older than the newest version, 12")
    page.goto(f"{url}/#/run/unrated")
    expect(rating).to_contain_text("The run stopped before any version was rated")
    expect(rating.locator("code")).to_have_text(f"sparring exploit {runs / 'unrated'}")
    page.goto(f"{url}/#/run/kuhn")
    expect(rating).to_contain_text("Rating of version 12")
    expect(rating).not_to_contain_text("older")


def test_a_rating_says_that_the_next_is_under_way_and_why_it_lacks_exploitability(runs, url):
    run = copied(runs, "holdem", "partly")
    (rating,) = read_lines(ratings := run / "evaluator/ratings.jsonl")
    append_line(ratings, rating | {"version": 4})
    (run / "logs").mkdir()
    RunFolder(run).stopping.touch()
    with locked(run / "logs", "as the launcher does"):
        gap = call_page(url, "run/status", run="partly")["rating_gap"]
    assert gap["reason"].endswith("newest version, 6. That version is being rated now.")
    del rating["exploitation"]
    append_line(ratings, rating)
    gap = call_page(url, "run/status", run="partly")["rating_gap"]
    assert "evaluation.lbr_hands = 0" in gap["reason"]
    assert gap["command"] == f"sparring exploit {run}"


def test_a_final_fit_shows_how_far_it_is(phone, url):
    fitting = {"state": "stopping", "metrics": {"final_fit": 0.4}}
    status = call_page(url, "run/status", run="kuhn") | fitting
    phone.route("**/api/run/status", lambda route: route.fulfill(json=status))
    phone.goto(f"{url}/#/run/kuhn")
    expect(phone.locator("[data-tile='Final fit'] b")).to_have_text("40%")


def test_local_best_response_is_not_labelled_as_a_loss(page, url):
    page.goto(f"{url}/#/run/holdem")
    chart = page.locator(".chart", has_text=re.compile("local best response", re.I))
    expect(chart.locator(".legend")).to_contain_text("what it wins from the agent2,830")
    expect(page.locator(".rating")).to_contain_text("Local best response wins +2,825 mbb")


@pytest.mark.parametrize("press", ["click", "tap"])
def test_a_chart_holds_the_value_and_version_that_were_pressed(browser, runs, url, press):
    ratings = copied(runs, "kuhn", press) / "evaluator/ratings.jsonl"
    with tab(browser, **(PHONE if press == "tap" else {})) as page:
        page.goto(f"{url}/#/run/{press}")
        chart = page.locator("[data-chart=Exploitability]")
        second = chart.locator("circle").nth(1).bounding_box()["x"]
        across = second - chart.locator(".plot").bounding_box()["x"]
        getattr(chart.locator(".plot"), press)(position={"x": across, "y": 50})
        getattr(page.locator(".tile").first, press)()  # the pointer leaves
        append_line(ratings, [*read_lines(ratings)][-1] | {"version": 13, "samples": 200})
        expect(chart.locator("circle")).to_have_count(5)
        expect(chart.locator(".legend")).to_have_text("exploitability0.387")
        expect(chart.locator(".readout")).to_contain_text("version 5 · 36 samples")
        expect(page).to_have_url(re.compile("at=36"))
        chart.get_by_role("button", name="Release").click()
        expect(chart.locator(".readout")).to_contain_text("version 13 · 200 samples")


def test_a_run_whose_name_is_not_utf8_opens_and_its_command_finds_it(page, runs, url):
    for name in ("象棋".encode("gbk"), "象棋".encode(), b"caf\xe9"):
        folder = copied(runs, "kuhn", os.fsdecode(name))
        (folder / "evaluator/ratings.jsonl").unlink()
    page.goto(f"{url}/#/all")
    found = set()
    for name in ("象棋", r"\xcf\xf3\xc6\xe5", r"caf\xe9"):
        page.get_by_role("link", name=name, exact=True).click()
        expect(state(page)).to_have_text("stopped")
        word = page.inner_text(".rating code").removeprefix("sparring exploit ")
        found.add(subprocess.check_output(["bash", "-c", f"cd {word} && basename $PWD"]).strip())
        page.go_back()
    assert found == {"象棋".encode("gbk"), "象棋".encode(), b"caf\xe9"}


def test_a_rating_that_arrives_in_mid_training_leaves_the_reader_in_place(phone, runs, url):
    ratings = copied(runs, "kuhn", "midway") / "evaluator/ratings.jsonl"
    *_, newest = read_lines(ratings)
    ratings.unlink()

    def as_training(route):
        route.fulfill(json=route.fetch().json() | {"state": "training"})

    phone.route("**/api/run/status", as_training)
    phone.goto(f"{url}/#/run/midway")
    expect(state(phone)).to_have_text("training")
    expect(phone.locator("[data-chart=Exploitability] circle")).to_have_count(0)
    being_read = phone.locator(".chart").last.element_handle()
    being_read.evaluate("(chart) => chart.scrollIntoView({block: 'end'})")
    before = being_read.bounding_box()["y"]

    append_line(ratings, newest)
    expect(phone.locator(".rating")).to_contain_text("Rating of version 12")
    expect(phone.locator("[data-chart=Exploitability] .readout")).to_contain_text("version 12")
    assert being_read.bounding_box()["y"] == pytest.approx(before, abs=2)
    phone.unroute_all(behavior="wait")
