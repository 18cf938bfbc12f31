"""A run that reaches its goal while two pages watch it: `sparring train`'s own, and `sparring ui`.

Ctrl-C ends the run of test_live_holdem.py, and a kill that of test_live_xiangqi.py.
"""

import contextlib
import itertools
import re

import psutil
import pytest
from playwright.sync_api import expect

from sparring.runs.status import find_status
from sparring.runtime.processes.die_with_parent import dying_with_parent
from tests.browser import chromium, sparring_ui, state, tab
from tests.processes import SPARRING, eventually, set_flags
from tests.slow import ONLY_IN_TEST_FAULTS

QUICK = ["training.final_policy_steps=50", "traversal.traversals=200", "evaluation.games=100"]
NOTE_STATES = """() => {
  window.states = [];
  const note = () => states.push(document.querySelector(".tile .state").textContent);
  new MutationObserver(note).observe(document.body, {subtree: true, childList: true});
}"""


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return tmp_path_factory.mktemp("runs")


@pytest.fixture(scope="module")
def ui(runs):
    with sparring_ui(runs) as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


def replica_of(launcher):
    for child in launcher.children():
        with contextlib.suppress(psutil.NoSuchProcess):
            if "selfplay" in child.cmdline():
                return child
    return None


@contextlib.contextmanager
def held_at_the_start(run, flags):
    """Yields the launcher, its page's address and its only replica, which is suspended."""
    log = run.with_suffix(".log")
    words = ["train", "kuhn", "--run", str(run), "--port", "0", *set_flags(QUICK), *flags]
    with log.open("w") as file:
        launcher = psutil.Popen(dying_with_parent([*SPARRING, *words]), stdout=file, stderr=file)
    try:
        replica = eventually(lambda: replica_of(launcher))
        replica.suspend()
        yield launcher, eventually(lambda: re.search(r"http://\S+", log.read_text()))[0], replica
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            launcher.kill()


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("iterations", ["--set", "training.iterations=3"]),
        pytest.param(
            "samples",
            ["--set", "training.iterations=0", "--samples", "60"],
            marks=ONLY_IN_TEST_FAULTS,
        ),
    ],
)
def test_both_pages_end_on_stopped_and_the_last_rating(browser, runs, ui, name, flags):
    run = runs / name
    with (
        held_at_the_start(run, flags) as (launcher, address, replica),
        tab(browser) as own,
        tab(browser) as apart,
    ):
        for page, url in ((own, address), (apart, ui.url)):
            page.goto(f"{url}/#/run/{name}")
            expect(state(page)).to_have_text(re.compile("starting|waiting"))
            expect(page.locator(".rating")).to_contain_text("No version has been rated yet")
            page.evaluate(NOTE_STATES)
        replica.resume()
        expect(own.locator("#connection")).to_contain_text("that served this page has ended")
        assert launcher.wait(120) == 0

        status = find_status(str(run))
        for page in (own, apart):
            expect(state(page)).to_have_text("stopped")
            expect(page.locator("[data-tile=Version] b")).to_have_text(f"{status.version:,}")
            expect(page.locator(".rating h2")).to_contain_text(f"of version {status.version:,}")
            readout = page.locator("[data-chart=Exploitability] .readout b")
            expect(readout).to_have_text(f"version {status.version:,}")
            states = page.evaluate("states")
            begun = itertools.dropwhile(lambda said: said == "starting", states)
            assert "starting" not in list(begun)
        expect(own.locator("#connection code")).to_have_text(f"sparring ui {run}")
        expect(apart.locator("#connection")).to_be_hidden()
