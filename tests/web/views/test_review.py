"""The page's review of a Xiangqi game, in a real browser."""

from playwright.sync_api import expect

from tests.browser import cut_cells

BLUNDERED = "1. 炮二平五 卒1进1 2. 炮五进四 卒1进1 3. 炮八进二 卒1进1 4. 炮八平五"


def paste(page, text):
    page.get_by_label("Game", exact=True).fill(text)
    page.get_by_role("button", name="Review").click()


def test_a_pasted_game_shows_its_blunder_the_better_line_and_a_chart(url, phone):
    page = phone
    page.goto(f"{url}/#/run/xiangqi/review")
    paste(page, "1. 炮二平五 马8进8")
    expect(page.locator("#alert")).to_contain_text("ply 2")
    paste(page, BLUNDERED)
    expect(page.get_by_text("Reviewed 7 of 7 moves")).to_be_visible()
    assert page.locator(".chart circle").count() == 7
    row = page.locator("tr", has_text="3… P1+1")
    expect(row).to_contain_text("Black's blunder")
    row.get_by_role("button").click()
    expect(page.locator(".headline")).to_have_text("Black plays P1+1")
    assert page.locator(".board .arrow").count() == 2
    line = page.locator(".variation").inner_text()
    assert len(line.split()) > 1
    assert not cut_cells(page)

    page.wait_for_url("**ply=5**")
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.reload()
    expect(page.locator(".variation")).to_have_text(line)
    assert not any("verdicts" in address for address in asked)
    page.go_back()
    expect(page.get_by_label("Game", exact=True)).to_have_value(BLUNDERED)


def test_a_game_just_played_is_reviewed_with_one_click(url, page):
    page.goto(f"{url}/#/run/xiangqi/play")
    page.get_by_label("Search").select_option("16")
    for square in ("h2", "e2"):
        page.locator(f'[data-square="{square}"]').click()
    expect(page.locator(".moves button")).to_have_count(2)
    page.get_by_role("link", name="Review this game").click()
    expect(page.get_by_text("Reviewed 2 of 2 moves")).to_be_visible()
    expect(page.locator(".headline")).to_have_text("Red plays C2.5")
    expect(page.get_by_text("You against Sparring, version")).to_be_visible()


def test_a_bad_game_spoils_no_other_and_back_returns_to_the_list(url, page):
    fen = "rnbakabnr/9/1c5c1/p1p1p1p1p/9/9/P1P1P1P1P/1C2C4/9/RNBAKABNR b - - 0 12"
    games = ['[Red "a"]\n\n1. C2.5 H8+8 *', f'[Red "b"]\n[FEN "{fen}"]\n\n12... H8+7 13. H2+3 *']
    page.goto(f"{url}/#/run/xiangqi/review")
    paste(page, "\n\n".join(games))
    expect(page.locator("tbody tr").first).to_contain_text("ply 2")
    page.get_by_role("link", name="b against Black").click()
    expect(page.locator(".moves > *")).to_contain_text(["12.", "…", "H8+7", "13.", "H2+3"])
    expect(page.locator(".readout")).to_contain_text("12… H8+7")
    page.go_back()
    expect(page.locator("tbody tr")).to_have_count(2)
    page.get_by_label("Game", exact=True).fill("another text")
    expect(page.locator("tbody tr")).to_have_count(0)
