"""A person plays Xiangqi against a run."""

import json
import re
import signal

import pytest
from playwright.sync_api import expect

from sparring.xiangqi.records.reading import read_records
from tests.browser import SIDEWAYS, is_in_view, sparring_ui

MATE = ["h2e2", "a6a5", "e2e6", "a5a4", "b2b4", "a4a3", "b4e4"]
THREATENED = ["h2e2", "a6a5", "e2e6", "a9a8", "b2b4"]  # 16 simulations try no defence to the mate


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


def test_ctrl_c_ends_the_server_and_its_open_tab_says_so_and_keeps_the_game(page, runs, tmp_path):
    with sparring_ui(runs / "xiangqi") as server:
        open_game(page, server.url, moves=MATE[:2])
        expect(plies(page)).to_have_count(2)
        server.send_signal(signal.SIGINT)
        expect(page.locator("#connection")).to_contain_text("that served this page has ended")
        assert server.wait(60) == 0
    expect(page.locator("#connection code")).to_have_text(f"sparring ui {runs / 'xiangqi'}")
    page.get_by_role("link", name="Progress").click()
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    page.get_by_role("link", name="Play", exact=True).click()
    assert downloaded(page, tmp_path).moves == MATE[:2]
