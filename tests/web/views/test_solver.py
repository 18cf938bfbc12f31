"""The hold'em solver."""

import re

from playwright.sync_api import expect

import sparring
from tests.browser import cut_cells

RED = "rgb(201, 47, 34)"


def solve(page, **typed):
    for name, text in typed.items():
        page.locator(f"[name={name}]").fill(text)
    page.get_by_role("button", name="Solve", exact=True).click()


def test_a_turn_is_solved_and_stepped_through_to_a_river(page, url):
    page.goto(f"{url}/#/solver")
    typed = {"Board": "Ks9h5dKs", "Stack": "3000", "First player's range": "QQ+,AKs,T8s:0.5"}
    for label, text in (typed | {"Second player's range": "99,KQ,76s"}).items():
        page.get_by_label(label).fill(text)
    page.get_by_role("button", name="Solve", exact=True).click()
    expect(page.get_by_role("alert")).to_have_text("a card is there twice: Ks")
    page.get_by_label("Board").fill("Ks9h5d2c")
    page.get_by_role("button", name="Solve", exact=True).click()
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
    expect(page.locator(".range")).to_have_attribute("inert", "")
    page.get_by_label("Second player's range").fill("99,76s")
    expect(page.locator(".range")).not_to_have_attribute("inert", "")


def test_a_slow_press_stops_a_solve_that_has_outlived_an_outage(page, url):
    page.route("**/api/solver/show", lambda route: route.fulfill(json={"progress": 0.5}))
    page.route("**/api/**", lambda route: route.abort())  # a later route takes precedence
    page.route(
        "**/api/solver/start", lambda route: route.fulfill(json={"id": "endless", "form": {}})
    )
    page.goto(f"{url}/#/solver")
    solve(page)
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    page.unroute("**/api/**")
    expect(page.locator("#alert")).to_be_hidden()
    page.get_by_role("button", name="Stop").hover()
    page.mouse.down()
    for _ in range(2):
        page.wait_for_event("requestfinished", lambda request: "solver/show" in request.url)
    with page.expect_request("**/api/solver/stop") as stop:
        page.mouse.up()
    assert stop.value.post_data_json == {"id": "endless"}


def test_a_flop_is_stopped_saved_locked_and_opened_again(page, url, runs):
    page.goto(f"{url}/#/solver")
    spot = {"board": "8h7h2h", "pot": "1200", "stack": "3000", "bets": "0.75", "raises": "allin"}
    solve(page, **spot, first="99+\nAJs+\n76s", second="QQ-77,KJs+", percent="0.001", rake="5%,90")
    expect(page.get_by_text(re.compile("MB of memory at 32 bits"))).to_be_visible()
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_text("That is short of the target")).to_be_visible()
    page.get_by_label("Save as").fill("hearts")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved as solutions/hearts.solution")).to_be_visible()
    solve(page, percent="0.5")
    expect(page.get_by_text("That is short of the target")).to_be_hidden()
    expect(page.locator(".total")).to_contain_text("and the second")
    assert sparring.solve(load=runs / "solutions/hearts.solution").exploitability <= 6

    page.get_by_role("button", name="bet 900").click()
    page.get_by_label("The grid shows").select_option(label="worth after fold")
    expect(page.locator(".range [data-key=QQ]")).to_have_text("QQ\N{MINUS SIGN}600")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    assert (
        download.value.path()
        .read_text("utf-8-sig")
        .startswith("hole,hand,weight,equity,value,fold")
    )
    page.get_by_label("Lock this decision to").fill("call:QQ,88; fold")
    page.get_by_role("button", name="Lock", exact=True).click()
    expect(page.get_by_role("button", name="all in · 0%")).to_be_visible()
    expect(page.get_by_text("Locked here: every hand")).to_be_visible()
    expect(page.get_by_label("Locks, one on each line")).to_have_value("r900=call:QQ,88; fold")

    page.get_by_label("Open a saved solution").select_option("solutions/hearts.solution")
    expect(page.get_by_label("Locks, one on each line")).to_have_value("")
    for move in ("check ·", "check ·"):
        with page.expect_response("**/api/solver/show"):
            page.get_by_role("button", name=move).click()
    expect(page.get_by_text("Deal the turn")).to_be_visible()


def test_no_hands_mix_is_cut_on_a_phone(phone, url):
    phone.goto(f"{url}/#/solver")
    solve(phone, first="AQs", second="JJ", bets="0.3,0.5,1,2")
    expect(phone.get_by_text("A♥Q♥")).to_be_visible()
    assert not cut_cells(phone)
