import re

import pytest

import sparring
from tests.browser import browsing, expect, sparring_ui
from tests.builders import tiny_model
from tests.chat_server import chat_server, first_move

HOSTILE = "<img src=x onerror=alert(1)>"


def reasoning(prompt):
    said = first_move(prompt) if "refused" in prompt else "Final answer: resign"
    return {"content": said, "reasoning": HOSTILE}


def test_the_page_steps_through_a_game_with_the_reasoning_beside_the_better_move(tmp_path):
    (judge := tmp_path / "judge.safetensors").write_bytes(tiny_model("game=tic_tac_toe").encode())
    with chat_server(m=reasoning) as server:
        options = {"games": 10, "llms": server.llms, "output": tmp_path / "board"}
        board = sparring.match("llm:model=m", "random", game="tic_tac_toe", judge=judge, **options)
        sparring.match("llm:model=m", "random", game="tic_tac_toe", **options)  # with no judge
        options = {"games": 2, "llms": server.llms, "output": tmp_path / "poker"}
        sparring.match("llm:model=m", "always-call", game="holdem", **options)
    worst = board.value_loss[0].worst[0]
    with sparring_ui(tmp_path) as server, browsing() as page:
        page.goto(f"{server.url}/#/tournament/board")
        judged = page.locator(".card", has_text="Value lost").locator("tr", has_text="llm:model=m")
        loss, figures = board.value_loss[0], judged.locator("td").nth(1).inner_text()
        shown = [float(word) for word in re.findall(r"\d\.\d{3}", figures)]
        assert shown == pytest.approx([loss.mean, *loss.interval], abs=0.001)
        judged.get_by_role("link").first.click()
        expect(page.locator(".headline")).to_have_text(f"llm:model=m plays {worst.move}")
        expect(page.locator(".advice")).to_contain_text(f"The judge prefers {worst.better}")
        expect(page.get_by_text(HOSTILE)).to_have_count(2)
        expect(page.locator(".dropped")).to_contain_text("'resign' is not a legal move")
        assert not page.locator("main img").count()
        before = page.locator(".position").inner_text()
        page.keyboard.press("ArrowRight")
        expect(page.locator(".headline")).not_to_contain_text("llm:model=m")
        assert page.locator(".position").inner_text().count(".") == before.count(".") - 1

        page.get_by_role("link", name="Ratings").click()
        page.locator("[data-label='Refused replies'] a").click()
        page.get_by_role("link", name=re.compile(r"Game \d")).first.click()
        expect(page.locator(".dropped")).to_contain_text("'resign' is not a legal move")

        page.goto(f"{server.url}/#/tournament/poker")
        page.get_by_text("Step through the games").click()
        page.get_by_role("link", name="Game 0").click()
        expect(page.locator(".turn.user").first).to_contain_text("Your cards:")
