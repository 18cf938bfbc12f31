"""The page on runs that a release stored, under one `sparring ui` and in one browser."""

import json
import os
import re
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

import sparring
from sparring.holdem.open_hand import OpenHand
from sparring.runs.folder import RunFolder
from sparring.runtime.rpc.listener import Listener
from sparring.storage.files import append_line, locked, read_lines
from sparring.sweep.report.page import page as report_page
from sparring.xiangqi.records.reading import read_records
from sparring_web.site import serving_page
from tests.browser import PHONE, SIDEWAYS, chromium, cut_cells, is_in_view, sparring_ui, state, tab
from tests.known import STORED_LATER, unpacked
from tests.processes import call_page

MATE = ["h2e2", "a6a5", "e2e6", "a5a4", "b2b4", "a4a3", "b4e4"]
THREATENED = ["h2e2", "a6a5", "e2e6", "a9a8", "b2b4"]  # 16 simulations try no defence to the mate
RED = "rgb(201, 47, 34)"
GAME = '[Red "Sparring v5"]\n\n1. H2-E2 H9-G7 *\n'


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    for name in ("xiangqi", "holdem", "kuhn", "llm_match", "sweep"):
        unpacked(name, folder)
    for name in ("xiangqi_tournament", "holdem_tournament"):
        unpacked(name, folder, STORED_LATER)
    return folder


@pytest.fixture(scope="module")
def url(runs):
    with sparring_ui(runs) as server:
        yield server.url


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture(scope="module")
def shared_tab(browser):
    with tab(browser) as opened:
        yield opened


@pytest.fixture
def page(shared_tab, url):
    """As a new tab would be, but quicker."""
    shared_tab.context.set_offline(False)
    shared_tab.unroute_all()
    shared_tab.goto(f"{url}/icon.svg")
    shared_tab.evaluate("sessionStorage.clear(); localStorage.clear()")
    return shared_tab


@pytest.fixture
def phone(browser):
    with tab(browser, **PHONE) as opened:
        yield opened


def copied(runs, name, copy):
    return shutil.copytree(runs / name, runs / copy)


def open_game(page, url, run="xiangqi", **match):
    """As if these moves had been played in this tab before a reload."""
    match = {"moves": [], "side": 0, "opponent": "v5", "simulations": 16} | match
    page.goto(f"{url}/icon.svg")
    page.evaluate("(pair) => sessionStorage.setItem(...pair)", [f"play {run}", json.dumps(match)])
    page.goto(f"{url}/#/run/{run}/play")


def move(page, iccs):
    for name in (iccs[:2], iccs[2:]):
        page.locator(f".usable[data-square={name}]").click()


def plies(page):
    return page.locator(".moves button")


def downloaded(page, tmp_path, label="Download PGN"):
    with page.expect_download() as download:
        page.get_by_role("button", name=label).click()
    download.value.save_as(tmp_path / "game.pgn")
    return read_records(tmp_path / "game.pgn")[0]


def test_a_tournament_is_shown_and_a_stored_run_has_an_elo_curve(page, runs, url):
    hostile = shutil.copy(runs / "xiangqi/evaluator/best.safetensors", runs / "<img src=x>")
    (book := runs / "book.txt").write_text("h2e2 h9g7\nc3c4 g6g5\n")
    options = {"games": 4, "simulations": 2, "book": book, "output": runs / "cup"}
    played = sparring.tournament(["greedy", hostile], **options)
    page.goto(f"{url}/#/all")
    page.get_by_role("link", name="cup").click()
    expect(page.locator(".ratings tbody tr")).to_contain_text([r.player for r in played.ratings])
    expect(page.locator(".cross")).to_contain_text(f"{played.matches[0].score * 100:g}%")
    assert page.locator("main img").count() == 0
    assert page.locator(".ratings svg").first.bounding_box()["width"] > 100
    page.locator(".cross a").first.click()
    page.get_by_role("link", name="Game 0").click()
    expect(page.locator(".headline")).to_contain_text("The book opening plays")
    expect(page.locator(".steps button", has_text="(opening)")).to_have_count(2)
    page.goto(f"{url}/#/run/xiangqi")
    expect(page.locator("[data-chart=Elo] .legend")).to_contain_text("the agent")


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
        expect(plies(games)).to_have_count(2)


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


def test_the_pgn_names_all_who_moved_whatever_the_selectors_say_now(page, url, tmp_path):
    open_game(page, url)
    move(page, "h2e2")
    expect(plies(page)).to_have_count(2)
    page.get_by_label("Against").select_option("first")
    tags = downloaded(page, tmp_path).tags
    assert (tags["Red"], tags["Black"]) == ("You", "Sparring, version 5")
    page.get_by_label("You play").select_option("Black")
    expect(plies(page)).to_have_count(3)
    tags = downloaded(page, tmp_path).tags
    assert (tags["Red"], tags["Black"]) == ("You / Sparring, version 1", "Sparring, version 5")


def test_every_value_is_for_red(page, url):
    open_game(page, url, moves=MATE[:6], side=1, simulations=200)
    expect(page.locator(".headline")).to_have_text("Red wins by checkmate")
    expect(page.locator("tbody td").nth(3)).to_have_text("Red wins")
    with page.expect_response("**/api/xiangqi/think") as reply:
        open_game(page, url, moves=MATE[:1])
    for_black = [move["value"] for move in reply.value.json()["candidates"]]
    expect(plies(page)).to_have_count(2)
    cells = page.locator("tbody td:last-child").all_inner_texts()
    shown = [float(text.replace("\u2212", "-")) for text in cells]
    assert any(shown)
    assert shown == pytest.approx([-value for value in for_black], abs=0.0051)
    expect(page.get_by_text("for Red, from")).to_contain_text(f"{cells[0]} for Red")


def test_new_game_asks_first_and_the_game_before_can_still_be_downloaded(page, url, tmp_path):
    open_game(page, url, moves=MATE[:2])
    questions = []
    page.once("dialog", lambda dialog: questions.append(dialog.message) or dialog.dismiss())
    page.get_by_role("button", name="New game").click()
    assert questions == ["This game is not over. Give it up and start a new one?"]
    assert downloaded(page, tmp_path).moves == MATE[:2]
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="New game").click()
    expect(plies(page)).to_have_count(0)
    assert downloaded(page, tmp_path, "Download previous game").moves == MATE[:2]


def test_a_finished_game_is_downloaded_with_no_server_and_after_a_new_game(page, url, tmp_path):
    open_game(page, url, moves=MATE[:6])
    move(page, MATE[6])
    expect(page.locator(".headline")).to_have_text("Red wins by checkmate")
    page.context.set_offline(True)
    game = downloaded(page, tmp_path)
    assert (game.moves, game.outcome) == (MATE, "1-0")
    page.context.set_offline(False)
    page.get_by_role("button", name="New game").click()
    assert downloaded(page, tmp_path, "Download previous game").moves == MATE


@pytest.mark.parametrize(
    ("opponent", "label", "warning"),
    [
        ("live", "Live weights (not running)", "the run is not being trained now"),
        ("v3", "Version 3 (no longer kept)", "no longer keeps these weights"),
    ],
)
def test_a_reload_keeps_an_opponent_that_has_gone_and_says_so(page, url, opponent, label, warning):
    open_game(page, url, moves=MATE[:2], opponent=opponent)
    expect(page.get_by_label("Against").locator(":checked")).to_have_text(label)
    expect(page.locator(".warning")).to_contain_text(warning)
    page.get_by_label("Against").select_option("v5")
    expect(page.locator(".warning")).to_be_hidden()


def test_the_board_keeps_the_focus_and_comes_back_into_view_on_a_phone(phone, url):
    open_game(phone, url)
    for name in ("h2", "e2"):
        phone.locator(f".usable[data-square={name}]").press("Enter")
    expect(plies(phone)).to_have_count(2)
    expect(phone.locator("[data-square=e2]")).to_be_focused()
    plies(phone).first.tap()
    expect(phone.locator(".headline")).to_have_text("Looking back")
    assert is_in_view(phone.locator(".board"))
    phone.set_viewport_size(SIDEWAYS)
    phone.evaluate("scrollTo(0, 0)")
    assert is_in_view(phone.locator(".board"))
    assert is_in_view(phone.get_by_role("button", name="New game"))


def deal_with_the_turn(page, url):
    """In the first hand the person is the small blind, and so acts first."""
    with page.expect_response("**/api/holdem/deal") as reply:
        page.goto(f"{url}/#/run/holdem/play")
    expect(page.locator(".headline")).to_have_text("Your turn")
    return reply.value.json()


def test_a_double_click_is_one_move_and_so_is_a_request_sent_twice(page, url):
    deal_with_the_turn(page, url)
    sent = []
    page.on("request", lambda request: "/holdem/" in request.url and sent.append(request))
    with page.expect_response("**/api/holdem/act") as reply:
        page.locator("button.primary").click()
    history = reply.value.json()["history"]
    expect(page.locator(".history li")).to_have_count(len(history))
    page.locator("button.primary").hover()
    expect(page.locator("button.primary")).to_be_enabled()
    page.mouse.down(click_count=2)  # the second half, as slow as it can be
    page.mouse.up(click_count=2)
    page.evaluate("fetch('icon.svg').then(() => {})")  # after any request that the click made
    (request,) = sent
    assert call_page(url, "holdem/act", **request.post_data_json)["history"] == history


def test_a_reload_keeps_the_hand_and_the_total_stands_apart_from_it(page, url):
    deal_with_the_turn(page, url)
    cards = page.locator("[data-seat=you] .cards")
    dealt = cards.text_content()
    page.route("**/api/holdem/act", lambda route: route.abort(), times=1)
    page.reload()
    page.get_by_role("button", name="Try again").click()
    page.get_by_role("button", name="Fold").click()
    for _ in range(2):
        expect(page.locator(".headline")).to_have_text("You lose 50")
        expect(cards).to_have_text(dealt)
        session = page.locator(".card", has_text="This session")
        expect(session).to_contain_text("\u22120.5 big blinds over 1 hand")
        expect(page.locator(".card", has_text="This hand")).not_to_contain_text("big blinds")
        page.reload()


def test_a_run_whose_name_is_not_utf8_opens_and_its_command_finds_it(page, runs, url):
    for name in ("象棋".encode("gbk"), "象棋".encode(), b"caf\xe9"):
        folder = copied(runs, "kuhn", os.fsdecode(name))
        (folder / "evaluator/ratings.jsonl").unlink()
    page.goto(f"{url}/#/all")
    found = set()
    for name in ("象棋", "象棋 (2)", r"caf\xe9"):
        page.get_by_role("link", name=name, exact=True).click()
        expect(state(page)).to_have_text("stopped")
        word = page.inner_text(".rating code").removeprefix("sparring exploit ")
        found.add(subprocess.check_output(["bash", "-c", f"cd {word} && basename $PWD"]).strip())
        page.go_back()
    assert found == {"象棋".encode("gbk"), "象棋".encode(), b"caf\xe9"}


def test_a_turn_is_solved_and_stepped_through_to_a_river(page, url):
    page.goto(f"{url}/#/solver")
    typed = {"Board": "Ks9h5dKs", "Stack": "3000", "First player's range": "QQ+,AKs,T8s:0.5"}
    for label, text in (typed | {"Second player's range": "99,KQ,76s"}).items():
        page.get_by_label(label).fill(text)
    page.get_by_role("button", name="Solve").click()
    expect(page.get_by_role("alert")).to_have_text("a card is there twice: Ks")
    page.get_by_label("Board").fill("Ks9h5d2c")
    page.get_by_role("button", name="Solve").click()
    hands = page.locator(".range button:enabled")
    expect(hands).to_have_text(["AA", "AKs", "KK", "QQ", "T8s"])
    page.get_by_role("button", name="bet 1,000").click()
    expect(hands).to_have_text(["KQs", "KQo", "99", "76s"])
    hands.last.hover()
    expect(page.get_by_role("cell", name="7♠6♠")).to_be_visible()
    page.get_by_role("button", name="call").click()
    expect(page.get_by_role("button", name="K♠")).to_be_disabled()
    page.get_by_role("button", name="7♦").click()
    expect(page).to_have_url(re.compile("7d$"))
    page.reload()
    expect(page.get_by_text("The first player acts, with 4,000 in the pot")).to_be_visible()
    page.get_by_role("button", name="Start").click()
    expect(page.get_by_text("The first player acts, with 2,000 in the pot")).to_be_visible()
    page.go_back()
    expect(page.get_by_text("The first player acts, with 4,000 in the pot")).to_be_visible()
    page.go_back()
    expect(page.get_by_text("Deal the river")).to_be_visible()


def solve(page, **typed):
    for name, text in typed.items():
        page.locator(f"input[name={name}]").fill(text)
    page.get_by_role("button", name="Solve").click()


def test_no_step_bricks_the_solver_and_no_result_stands_over_other_inputs(page, url):
    page.goto(f"{url}/#/solver")
    solve(page, board="Qh9h5d2c", stack="3000", first="AhKh", second="99,76s")
    line = page.locator("[data-key^=line]")
    page.get_by_role("button", name="check ·").dblclick()
    expect(line).to_have_text(["Start", "check"])
    page.get_by_role("button", name="check ·").click()
    expect(page.get_by_role("button", name="A♥")).to_be_disabled()
    expect(page.get_by_role("button", name="A♦")).to_be_enabled()
    expect(page.get_by_text("A♦")).to_have_css("color", RED)
    expect(page.get_by_text("A♣")).not_to_have_css("color", RED)
    for moves, kept in (("check+r7", 2), ("check+check+Ah", 3)):
        page.goto(f"{url}/#/solver?line={moves}")
        expect(line).to_have_count(kept)

    page.get_by_label("Second player's range").fill("JJ,zz")
    expect(page.locator(".range")).to_have_attribute("inert", "")
    page.reload()
    expect(page.get_by_label("Second player's range")).to_have_value("JJ,zz")
    solve(page)
    expect(page.get_by_role("alert")).to_contain_text("zz")
    expect(page.locator(".total, .community")).to_have_count(0)


def test_a_slow_press_stops_a_solve_that_has_outlived_an_outage(page, url):
    page.route("**/api/solver/show", lambda route: route.fulfill(json={"progress": 0.5}))
    page.route("**/api/**", lambda route: route.abort())  # a later route takes precedence
    page.route("**/api/solver/start", lambda route: route.fulfill(json={"id": "endless"}))
    page.goto(f"{url}/#/solver")
    solve(page)
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    page.unroute("**/api/**")
    expect(page.locator("#alert")).to_be_hidden()
    page.get_by_role("button", name="Stop").hover()
    page.mouse.down()
    for _ in range(2):
        page.wait_for_event("requestfinished", lambda request: "solver/show" in request.url)
    page.mouse.up()
    expect(page.get_by_label("Solving")).to_be_hidden()


def test_thinking_ends_with_an_outage_and_the_banner_with_its_end(page, url):
    page.route("**/api/xiangqi/think", lambda route: None, times=1)  # it is never answered
    open_game(page, url, moves=MATE[:1])
    expect(page.locator(".headline")).to_have_text("Thinking…")
    page.context.set_offline(True)
    page.get_by_label("Search").select_option("64")
    expect(page.locator(".headline")).to_have_text("The agent did not move")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    page.context.set_offline(False)
    expect(page.locator("#alert")).to_be_hidden()
    page.get_by_role("button", name="Try again").click()
    expect(plies(page)).to_have_count(2)


def test_a_played_game_outlasts_the_agents_own_games_the_server_and_its_tab(page, url, tmp_path):
    open_game(page, url, moves=MATE, movers=(["Sparring", "You"] * 4)[:7], side=1)
    page.get_by_role("button", name="New game").click()
    expect(plies(page)).to_have_count(1)
    page.get_by_label("You play").select_option("Red")
    expect(plies(page)).to_have_count(2)
    page.once("dialog", accept := lambda dialog: dialog.accept())
    page.get_by_role("button", name="New game").click()
    expect(plies(page)).to_have_count(0)
    page.remove_listener("dialog", accept)
    assert downloaded(page, tmp_path, "Download previous game").moves == MATE

    move(page, "c3c4")
    expect(plies(page)).to_have_count(2)
    page.context.set_offline(True)
    page.get_by_role("link", name="Progress").click()
    expect(page.locator(".board")).to_have_count(0)
    page.get_by_role("link", name="Play", exact=True).click()
    assert downloaded(page, tmp_path).moves[0] == "c3c4"
    page.context.set_offline(False)
    page.evaluate("sessionStorage.clear()")  # as closing the tab does
    page.reload()
    downloaded(page, tmp_path, "Download all 2 games")
    assert [len(game.moves) for game in read_records(tmp_path / "game.pgn")] == [7, 2]


def test_a_value_is_of_the_position_on_the_board_and_of_a_move_that_was_tried(page, url):
    open_game(page, url, moves=MATE[:1])
    expect(plies(page)).to_have_count(2)
    first = page.locator("tbody").text_content()
    move(page, "a3a4")
    expect(plies(page)).to_have_count(4)
    plies(page).nth(1).click()
    expect(page.locator("tbody")).to_have_text(first)
    expect(page).to_have_url(re.compile("ply=2"))
    page.reload()
    expect(page.locator(".headline")).to_have_text("Looking back")
    expect(page.locator("tbody")).to_have_text(first)

    open_game(page, url, moves=THREATENED)
    expect(page.get_by_text("every move that it tried loses")).to_be_visible()
    expect(page.locator(".balance")).to_have_count(0)


def test_a_level_total_is_zero_and_the_table_says_who_is_thinking(page, url):
    hand = deal_with_the_turn(page, url)
    held = []
    page.route("**/api/holdem/*", lambda route: held.append(route))
    for number, won in enumerate([10, 20, -30]):  # 0.1 + 0.2 - 0.3 is not 0
        page.locator("button.primary").click()
        while not held:
            page.wait_for_timeout(20)
        expect(page.locator(".headline")).to_have_text(
            "Dealing…" if number else re.compile("think")
        )
        held.pop().fulfill(json=hand | {"hand": str(number), "won": won})
    expect(page.locator(".total")).to_have_text("0 big blinds over 3 hands")


def test_one_table_plays_on_while_the_agent_thinks_at_another(page, runs, monkeypatch):
    thinking, released = threading.Event(), threading.Event()

    def think_once_for_long(hand):
        if not thinking.is_set():
            thinking.set()
            released.wait(300)

    monkeypatch.setattr(OpenHand, "let_agent_act", think_once_for_long)
    with serving_page([runs], Listener("127.0.0.1", 0)) as url, ThreadPoolExecutor(1) as pool:
        other = pool.submit(call_page, url, "holdem/deal", run="holdem", opponent="v6", seat=0)
        try:
            assert thinking.wait(120)
            deal_with_the_turn(page, url)
            assert not other.done()
        finally:
            released.set()
            page.goto("about:blank")


def test_the_opening_chart_keeps_its_choices_and_the_hand_that_was_pressed(page, url):
    page.goto(f"{url}/#/run/holdem/opening")
    page.get_by_label("Weights").select_option("first")
    page.get_by_label("Situation").select_option("1")
    page.get_by_role("button", name="72o").click()
    page.get_by_role("button", name="AKs").hover()
    expect(page.locator("thead")).to_contain_text("72o")
    expect(page).to_have_url(re.compile("hand=72o"))
    page.reload()
    expect(page.locator("thead")).to_contain_text("72o")
    expect(page.get_by_label("Weights")).to_have_value("first")
    expect(page.get_by_label("Situation")).to_have_value("1")


def test_back_and_a_reload_return_to_a_filter_and_to_a_replays_move(page, url):
    page.goto(f"{url}/#/sweep/sweep%2Foutput")
    page.get_by_label("Filter").fill("data_b")
    page.get_by_role("link", name="data_b").click()
    expect(page.locator(".episode")).to_have_count(2)
    page.go_back()
    expect(page.get_by_label("Filter")).to_have_value("data_b")
    expect(page.get_by_role("link", name="data_a")).to_have_count(0)

    page.goto(f"{url}/#/run/xiangqi/games")
    plies(page).nth(2).click()
    expect(page).to_have_url(re.compile("ply=3"))
    page.reload()
    expect(page.locator(".headline")).to_contain_text("ply 3 of 7")
    expect(page.get_by_text("Sparring v3 plays both Red and Black")).to_be_visible()


def test_every_game_is_listed_as_it_arrives_and_back_returns_to_its_row(page, runs, url):
    file = copied(runs, "llm_match", "long") / "games.jsonl"
    (line,) = read_lines(file)
    page.goto(f"{url}/#/tournament/long/games")
    expect(page.locator("tbody tr")).to_have_count(4)
    more = [line["games"][0] | {"number": number} for number in range(4, 600)]
    append_line(file, line | {"games": more})
    page.get_by_role("link", name="Last page").click()
    last = page.get_by_role("link", name="Game 599")
    last.click()
    expect(page.locator(".players")).to_contain_text("llm:model=m is o")
    page.go_back()
    expect(last).to_be_in_viewport()


def test_a_cell_leads_to_its_games_whose_replays_say_who_played_what(page, url):
    page.goto(f"{url}/#/tournament/xiangqi_tournament")
    row = page.locator(".cross tr", has_text="greedy")
    row.locator("[data-label='against xiangqi'] a").click()
    expect(page.locator("td[data-label=Players]").first).to_be_visible()
    assert set(page.locator("td[data-label=Players]").all_inner_texts()) == {"greedy and xiangqi"}
    page.get_by_role("link", name="Game 0").click()
    facts = ["greedy is Red", "xiangqi is Black", "Result: greedy won by checkmate"]
    expect(page.locator(".players p")).to_have_text(facts)
    page.get_by_label("Move", exact=True).fill("3")
    expect(page.locator(".headline")).to_contain_text("The random opening plays")
    page.get_by_label("Next move").click()
    expect(page.locator(".headline")).to_contain_text("greedy plays")
    page.get_by_label("Move", exact=True).fill("40")
    expect(page).to_have_url(re.compile("ply=40"))
    page.reload()
    current = page.locator(".steps [aria-current]")
    expect(current).to_contain_text("41. ")
    expect(current).to_be_in_viewport()


def test_no_table_is_cut_on_a_phone(phone, runs, url, tmp_path):
    for name in ("holdem_tournament", "xiangqi_tournament"):
        phone.goto(f"{url}/#/tournament/{name}")
        expect(phone.locator(".tile").first).to_contain_text(name.partition("_")[0])
        assert not cut_cells(phone)
    phone.goto(f"{url}/#/solver")
    solve(phone, first="AQs", second="JJ", bets="0.3,0.5,1,2")
    expect(phone.get_by_text("A♥Q♥")).to_be_visible()
    assert not cut_cells(phone)

    report = call_page(url, "sweep/report", sweep="sweep/output")
    (file := tmp_path / "report.html").write_text(report_page(report))
    phone.goto(file.as_uri())
    assert not cut_cells(phone)
