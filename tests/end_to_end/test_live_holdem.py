"""A running `sparring train holdem`, in a browser and under grpcurl."""

import urllib.error

import pytest
from playwright.sync_api import expect

from sparring.runtime.rpc.channel import open_channel
from sparring.v1.inference_pb2 import AnalyzeRequest
from sparring.v1.inference_pb2_grpc import InferenceServiceStub
from tests.browser import chromium, sparring_ui, state, tab
from tests.builders import TINY_HOLDEM
from tests.launcher import Launcher
from tests.manual import check_grpcurl
from tests.processes import call_page


@pytest.fixture(scope="module")
def launcher(tmp_path_factory):
    run = tmp_path_factory.mktemp("live") / "run"
    with Launcher(run, *TINY_HOLDEM, "evaluation.share=0", preset="holdem") as running:
        running.pause()
        yield running


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


def test_a_person_plays_to_a_showdown_and_is_sent_the_agents_cards_only_then(launcher, browser):
    with tab(browser) as page:
        with page.expect_response("**/api/holdem/deal") as reply:
            page.goto(f"{launcher.page}/#/run/run/play")
        expect(page.get_by_label("Against")).to_have_value("live")
        while not (hand := reply.value.json())["agent"]["cards"]:
            expect(page.locator("[data-seat=agent] .back")).to_have_count(2)
            assert len(hand["board"]) == {"preflop": 0, "flop": 6, "turn": 8}.get(
                hand["street"], 10
            )
            with page.expect_response("**/api/holdem/*") as reply:
                page.locator("button.primary").click()
        expect(page.locator(".felt .playing[role=img]")).to_have_count(9)
        expect(page.locator(".headline")).to_contain_text(
            f"{abs(hand['won']):,}" if hand["won"] else "split"
        )

        page.get_by_role("link", name="Opening chart").click()
        expect(page.locator(".range button")).to_have_count(169)
        page.get_by_role("button", name="72o").hover()
        expect(page.locator("thead")).to_contain_text("72o")


@pytest.mark.parametrize(
    ("hole", "row", "column"), [("AsKs", 0, 1), ("Kd2c", 12, 1), ("7h7c", 7, 7)]
)
def test_the_opening_chart_is_what_analyze_says(launcher, hole, row, column):
    inference = InferenceServiceStub(open_channel(f"127.0.0.1:{launcher.ports['inference']}"))
    for spot in call_page(launcher.page, "holdem/chart", run="run", opponent="live")["spots"]:
        moves = inference.Analyze(AnalyzeRequest(hole=hole, moves=spot["facing"].split())).moves
        shown = dict(zip(spot["actions"], spot["probs"][row][column], strict=True))
        assert shown == pytest.approx({move.move: move.probability for move in moves}, abs=2e-4)


def test_grpcurl_lists_describes_and_runs_every_example_in_the_manual(launcher):
    check_grpcurl(launcher, "poker")


def test_ctrl_c_ends_the_run_and_both_pages_say_stopped_and_why_it_has_no_rating(launcher, browser):
    """It comes last, since it ends the run."""
    with sparring_ui(launcher.run) as ui, tab(browser) as own, tab(browser) as apart:
        for page, url in ((own, launcher.page), (apart, ui.url)):
            page.goto(f"{url}/#/run/run")
            expect(state(page)).to_have_text("paused")
        hand = call_page(ui.url, "holdem/deal", run="run", opponent="live", seat=1)["hand"]
        launcher.interrupt()
        with pytest.raises(urllib.error.HTTPError, match="503") as refused:
            call_page(ui.url, "holdem/act", hand=hand, action="call")
        assert "The live weights do not answer" in refused.value.read().decode()
        for page in (own, apart):
            expect(state(page)).to_have_text("stopped")
            expect(page.locator(".rating")).to_contain_text("(evaluation.share = 0)")
            expect(page.locator(".rating code")).to_have_text(f"sparring exploit {launcher.run}")
        expect(own.locator("#connection")).to_contain_text("that served this page has ended")
        expect(apart.locator("#connection")).to_be_hidden()
