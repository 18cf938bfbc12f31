"""A person plays hold'em against a run, and reads its opening chart."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect

from sparring.holdem.open_hand import OpenHand
from sparring.runtime.rpc.listener import Listener
from sparring_web.site import serving_page
from tests.processes import call_page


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
