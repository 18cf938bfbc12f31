"""Runs that a release stored, under one `sparring ui` and in one browser."""

import pytest

from tests.browser import PHONE, chromium, sparring_ui, tab
from tests.known import STORED_LATER, unpacked


@pytest.fixture(scope="package")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    for name in ("xiangqi", "holdem", "kuhn", "llm_match", "sweep"):
        unpacked(name, folder)
    for name in ("xiangqi_tournament", "holdem_tournament"):
        unpacked(name, folder, STORED_LATER)
    return folder


@pytest.fixture(scope="package")
def url(runs):
    with sparring_ui(runs) as server:
        yield server.url


@pytest.fixture(scope="package")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture(scope="package")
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
