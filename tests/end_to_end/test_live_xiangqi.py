"""A running `sparring train xiangqi`, in a browser and under grpcurl."""

import re
import urllib.error
import urllib.request

import pytest
from playwright.sync_api import expect

from sparring.runs.ratings import read_ratings
from sparring.xiangqi.records.reading import read_records
from tests.browser import browsing, sparring_ui, state, tab
from tests.launcher import Launcher
from tests.manual import check_grpcurl
from tests.processes import call_page, eventually


@pytest.fixture(scope="module")
def launcher(tmp_path_factory):
    changes = ["training.samples_per_insert=40", "services.max_backlog=200"]  # Chromium gets a core
    with Launcher(tmp_path_factory.mktemp("live") / "run", *changes) as running:
        running.pause()
        yield running


@pytest.fixture
def training(launcher):
    with launcher.resumed():
        yield


@pytest.fixture(scope="module")
def page():
    with browsing() as opened:
        yield opened


def square(page, name):
    return page.locator(f"[data-square={name}]")


def moves(page):
    return page.locator(".moves button")


def test_the_charts_follow_the_run(launcher, page):
    page.goto(launcher.page)
    line = page.locator("[data-chart='Policy loss'] polyline")
    drawn, samples = line.get_attribute("points"), page.inner_text("[data-tile=Samples]")
    with launcher.resumed():
        expect(line).not_to_have_attribute("points", drawn)
    expect(page.locator("[data-tile=Samples]")).not_to_have_text(samples, use_inner_text=True)
    expect(page.locator("[data-chart=Strength] polygon").first).to_be_attached()
    expect(page.locator("[data-chart='How games end'] .legend")).to_contain_text("cut off")


def test_a_newer_rating_appears_with_its_version(launcher, page):
    page.goto(f"{launcher.page}/#/run/run")
    heading = page.locator(".rating h2")
    expect(heading).to_contain_text("Rating of version")
    first = re.search(r"Rating of version [\d,]+", heading.inner_text())[0]
    with launcher.resumed():
        pass  # it now has newer versions to rate
    expect(heading).not_to_contain_text(re.compile(rf"{first}(?![\d,])"))
    version = int(re.search(r"[\d,]+", heading.inner_text())[0].replace(",", ""))
    assert version in [rating.version for rating in read_ratings(launcher.run / "evaluator")]


def test_a_person_plays_red_against_inference_then_black_against_a_checkpoint(
    launcher, page, tmp_path
):
    page.goto(f"{launcher.page}/#/run/run/play")
    page.get_by_label("Search").select_option("16")
    page.get_by_label("Notation").select_option("iccs")
    expect(page.get_by_label("Against")).to_have_value("live")
    square(page, "b0").click()
    expect(page.locator(".hint")).to_have_count(2)
    square(page, "b1").click()  # not legal
    expect(page.locator(".hint")).to_have_count(0)
    square(page, "h2").click()
    square(page, "e2").click()
    expect(moves(page)).to_have_count(2)
    expect(square(page, "e2")).to_have_attribute("aria-label", "red cannon e2")
    played = moves(page).all_inner_texts()
    assert page.locator("tbody tr b").first.inner_text() == played[1]
    page.get_by_role("button", name="Hint").click()
    expect(page.locator(".arrow")).to_have_count(3)

    page.reload()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download PGN").click()
    download.value.save_as(tmp_path / "game.pgn")
    (game,) = read_records(tmp_path / "game.pgn")
    assert (game.moves, game.tags["Red"]) == (played, "You")
    page.get_by_role("button", name="Take back").click()
    expect(square(page, "h2")).to_have_attribute("aria-label", "red cannon h2")

    page.get_by_label("Against").select_option("first")
    page.get_by_label("You play").select_option("Black")
    expect(moves(page)).to_have_count(1)
    assert square(page, "e9").bounding_box()["y"] > square(page, "e0").bounding_box()["y"]
    page.get_by_label("Search").select_option("100 ms")
    square(page, "a6").click()
    square(page, "a5").click()
    expect(moves(page)).to_have_count(3)
    expect(page.locator("#alert")).to_be_hidden()


def test_a_self_play_game_is_replayed_as_its_file_has_it(launcher, page):
    with launcher.resumed():  # no game may have ended yet
        eventually(lambda: list(launcher.run.glob("games/*.pgn")))
    page.goto(f"{launcher.page}/#/run/run/games")
    number = int(re.match(r"Game (\d+)", page.inner_text(".headline:has-text('Game')"))[1])
    (game,) = read_records(launcher.run / f"games/{number:08d}.pgn")
    page.get_by_label("Notation").select_option("iccs")
    expect(moves(page)).to_have_text(game.moves)
    page.get_by_label("Next move").click()
    source = game.moves[0][:2]
    expect(square(page, source)).to_have_attribute("aria-label", f"empty {source}")


def test_another_host_name_and_another_origin_are_refused(launcher, page):
    port = launcher.page.rpartition(":")[2]
    assert page.goto(f"http://rebound.test:{port}/").status == 403
    for headers in (
        {"Origin": "http://other.test"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
    ):
        with pytest.raises(urllib.error.HTTPError, match="403"):
            call_page(launcher.page, "run/index", headers)
    assert call_page(launcher.page, "run/index", {"Origin": launcher.page})["runs"]


@pytest.mark.parametrize(
    ("name", "body", "cause"),
    [
        ("run/status", {"run": ".."}, "there is no run '..'"),
        ("run/_listed", {}, "there is no call"),
        ("xiangqi/follow", {"moves": ["h2e3"]}, "h2e3 is not legal for Red"),
        (
            "xiangqi/think",
            {"run": "run", "opponent": "../x", "moves": [], "simulations": 1},
            "not kept",
        ),
        (
            "xiangqi/think",
            {"run": "run", "opponent": "live", "moves": [], "simulations": 10**6},
            "20000",
        ),
        ("holdem/deal", {"run": "run", "opponent": "live", "seat": 0}, "plays xiangqi, not holdem"),
    ],
)
def test_a_bad_call_is_told_why(launcher, name, body, cause):
    with pytest.raises(urllib.error.HTTPError, match=r"40[04]") as refused:
        call_page(launcher.page, name, **body)
    assert cause in refused.value.read().decode()


@pytest.mark.usefixtures("training")
def test_grpcurl_lists_describes_and_runs_every_example_in_the_manual(launcher):
    check_grpcurl(launcher, "grpc")
    assert (
        len(eventually(lambda: read_records(next(launcher.run.glob("evaluator/jobs/*.pgn"))))) == 20
    )


def test_after_a_kill_no_page_says_that_the_run_goes_on(launcher, page):
    """It comes last, since it ends the run."""
    with sparring_ui(launcher.run) as ui, tab(page.context.browser) as apart:
        for watching, url in ((page, launcher.page), (apart, ui.url)):
            watching.goto(f"{url}/#/run/run")
            expect(state(watching)).to_have_text("paused")
        launcher.process.kill()
        expect(state(apart)).to_have_text("stopped")
        expect(state(page)).to_have_text("unknown")
        expect(page.locator("[data-tile=Backlog]")).to_have_count(0)
        expect(page.locator("#connection")).to_contain_text("does not answer")
        expect(page.locator("#connection code")).to_have_text(f"sparring ui {launcher.run}")
