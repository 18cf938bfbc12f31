import os
import shutil

import pytest
from playwright.sync_api import expect

from benchmarks.toy_checkpoints import answer, call, write_checkpoint
from sparring_web.episodes import turns_of
from tests.browser import PHONE, chromium, sparring_ui, tab
from tests.sweeps import VERIFIER, sweep, write_bundle

HTML = '<img src=x onerror="document.title=1"><script>document.title=1</script><b id=bold>b</b>'
NAME, ABLE = "a #%<i>", "a-checkpoint-with-a-long-name-that-does-the-task"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A sweep in which `idle` fails with no marks, and the other passes with some."""
    folder = tmp_path_factory.mktemp("page")
    verifier = VERIFIER.replace("[]", f"{[{HTML: HTML}]!r} * right")
    bundle = write_bundle(folder / "b", a={"prompt": HTML, "category": HTML, "verifier": verifier})
    writing = call("write_file", path="answer.txt", content=f"SECRET-42 {HTML}")
    models = {"idle": [call("bash", command="ls") + writing], ABLE: [writing, answer(HTML)]}
    paths = (write_checkpoint(folder / name, {"": said}) for name, said in models.items())
    sweep(bundle, folder / "runs" / NAME, *paths, budgets={"assistant_turns": 2})
    return folder


@pytest.fixture(scope="module")
def server(home):
    with sparring_ui(cwd=home) as running:
        yield running


@pytest.fixture(scope="module")
def browser(home):
    """After the sweep, which cannot run inside Playwright's event loop."""
    with chromium() as opened:
        yield opened


@pytest.fixture
def page(browser, server):
    with tab(browser) as opened:
        opened.goto(server.url)
        yield opened


def test_the_page_goes_from_checkpoints_to_an_episode_whose_html_stays_text(page):
    expect(page.locator("td.score")).to_have_text(["0.00", "1.00"])
    expect(page.locator("td", has_text=HTML)).to_have_count(1)
    page.get_by_role("link", name="data_a").click()
    page.locator(".episode", has_text="1.00").click()
    expect(page.locator(".turn.tool summary")).to_contain_text("write_file")
    for part in (".turn.user", ".turn.tool dl", ".turn:last-child", "th", "td"):
        expect(page.locator(part)).to_contain_text(HTML)
    assert not page.locator("main img, main script, #bold, .dropped").count()
    assert page.title() == f"{NAME} · Sparring"


def test_the_legend_names_the_checkpoint_whose_score_it_gives(page):
    score, readout = page.locator(".legend button").first, page.locator(".readout b").first
    expect(score).to_contain_text("mean score1")
    expect(readout).to_have_text(ABLE)
    page.locator(".plot").first.click(position={"x": 60, "y": 50})
    expect(score).to_contain_text("mean score0")
    expect(readout).to_have_text("idle")


def test_real_is_explained(page):
    expect(page.get_by_text("called real if")).to_contain_text("p < 0.05")


def test_a_failed_episode_with_no_marks_gives_reasons_and_marks_calls_that_did_not_run(page):
    page.get_by_role("link", name="data_a").click()
    page.locator(".episode", has_text="0.00").click()
    why = page.locator(".card", has_text="Why it fell short")
    for fact in ("0 out of 100", "cut off at its limit of turns", "1 tool call was dropped"):
        expect(why).to_contain_text(fact)
    expect(page.locator(".dropped")).to_contain_text(
        ["Not run: write_file was dropped", "Not run: The last turn reached a limit"]
    )
    expect(page.locator(".dropped dl")).to_contain_text(HTML)
    assert not page.locator("main img, main script, #bold").count()


def test_a_call_that_could_not_be_parsed_is_marked():
    messages = [{"role": "assistant", "content": "<tool_call>{not json</tool_call>"}]
    (turn,) = turns_of({"messages": messages, "termination_reason": "completed_no_tool_call"})
    assert turn["not_run"] == "unreadable"


def test_every_score_is_within_a_phones_width(browser, server):
    with tab(browser, **PHONE) as phone:
        phone.goto(server.url)
        expect(phone.locator("td.score")).to_have_count(2)
        boxes = [cell.bounding_box() for cell in phone.locator("td").all()]
    assert max(box["x"] + box["width"] for box in boxes) <= PHONE["viewport"]["width"]


def test_a_sweep_with_gbk_names_opens_and_shows_its_tie(browser, home, server):
    gbk = os.fsdecode("评测".encode("gbk"))
    samples = home / "runs" / gbk / gbk / "step_1"
    shutil.copytree(
        home / "runs" / NAME / ABLE / "step_1/data_a_sample_0", samples / f"{gbk}_sample_0"
    )
    shutil.copytree(samples, home / "runs" / gbk / "twin/step_1")
    try:
        with tab(browser) as page:
            page.goto(f"{server.url}/#/all")
            page.get_by_role("link", name=r"\xc6\xc0\xb2\xe2").click()
            expect(page.locator(".tag")).to_have_text(["tied for best"] * 2)
            page.get_by_role("link", name=r"\xc6\xc0\xb2\xe2").click()
            page.locator(".episode", has_text="1.00").last.click()
            expect(page.locator(".turn.tool summary")).to_contain_text("write_file")
    finally:
        shutil.rmtree(home / "runs" / gbk)


def test_the_server_tells_an_open_page_that_it_ends_and_exits_with_0(page, server):
    """It comes last, since it ends the server."""
    expect(page.locator("td.score")).to_have_count(2)
    server.terminate()
    expect(page.locator("#connection")).to_contain_text("that served this page has ended")
    assert server.wait(120) == 0
