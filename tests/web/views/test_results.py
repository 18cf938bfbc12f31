"""Tournaments, their games and replays, and sweeps."""

import re
import shutil

from playwright.sync_api import expect

import sparring
from sparring.sweep.report.page import page as report_page
from tests.browser import cut_cells
from tests.ledgers import append_line, read_lines
from tests.processes import call_page
from tests.web.views.copies import copied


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


def test_back_and_a_reload_return_to_a_filter_and_to_a_replays_move(page, url):
    page.goto(f"{url}/#/sweep/sweep%2Foutput")
    page.get_by_label("Filter").fill("data_b")
    page.get_by_role("link", name="data_b").click()
    expect(page.locator(".episode")).to_have_count(2)
    page.go_back()
    expect(page.get_by_label("Filter")).to_have_value("data_b")
    expect(page.get_by_role("link", name="data_a")).to_have_count(0)

    page.goto(f"{url}/#/run/xiangqi/games")
    page.locator(".moves button").nth(2).click()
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


def test_no_table_is_cut_on_a_phone(phone, url, tmp_path):
    for name in ("holdem_tournament", "xiangqi_tournament"):
        phone.goto(f"{url}/#/tournament/{name}")
        expect(phone.locator(".tile").first).to_contain_text(name.partition("_")[0])
        assert not cut_cells(phone)

    report = call_page(url, "sweep/report", sweep="sweep/output")
    (file := tmp_path / "report.html").write_text(report_page(report))
    phone.goto(file.as_uri())
    assert not cut_cells(phone)
