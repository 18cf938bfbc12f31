"""Headless Chromium, which reaches nothing but the page, and a `sparring ui` for it to open."""

import contextlib
import shutil
import subprocess

from playwright.sync_api import expect, sync_playwright

from sparring.runtime.processes.die_with_parent import dying_with_parent
from tests.processes import SPARRING, program

TIMEOUT_MS = 120_000
# The shell is the same engine, without the cost of drawing a browser around each page.
BROWSERS = ["chromium-headless-shell", "google-chrome", "chromium-browser"]
FLAGS = ["--disable-gpu", "--disable-quic", "--no-proxy-server"]
FLAGS += ["--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
PHONE = {"viewport": {"width": 360, "height": 640}, "is_mobile": True, "has_touch": True}
SIDEWAYS = {"width": 640, "height": 360}

expect.set_options(timeout=TIMEOUT_MS)


@contextlib.contextmanager
def chromium():
    path = next(filter(None, map(shutil.which, BROWSERS)), None) or program("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=FLAGS)
        yield browser
        browser.close()


@contextlib.contextmanager
def tab(browser, **context):
    """A page. Any script error, or anything that the page's own policy blocked, fails the test."""
    page, errors = browser.new_page(**context), []
    page.set_default_timeout(TIMEOUT_MS)
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda said: "Security Policy" in said.text and errors.append(said.text))
    try:
        yield page
    finally:
        page.goto("about:blank")  # so that its server does not wait for it on exiting
        page.close()
    assert not errors


@contextlib.contextmanager
def browsing(**context):
    with chromium() as browser, tab(browser, **context) as page:
        yield page


@contextlib.contextmanager
def sparring_ui(*folders, port=0, cwd=None):
    """Yields the process, with the page's address as its `url`."""
    command = dying_with_parent([*SPARRING, "ui", *map(str, folders), "--port", str(port)])
    with subprocess.Popen(command, cwd=cwd, stdout=subprocess.PIPE, text=True) as server:
        try:
            server.url = server.stdout.readline().split()[4].rstrip(";")
            yield server
        finally:
            server.kill()


def is_in_view(locator):
    """Wholly, with no scrolling."""
    box, window = locator.bounding_box(), locator.page.viewport_size
    across = box["x"] > -1 and box["x"] + box["width"] < window["width"] + 1
    return across and box["y"] > -1 and box["y"] + box["height"] < window["height"] + 1


def cut_cells(page):
    """The text of each cell that reaches beyond its table's room, or beyond the window."""
    return page.evaluate("""() => [...document.querySelectorAll("td")].filter((cell) => {
      const room = Math.min(cell.closest(".scroll").getBoundingClientRect().right, innerWidth);
      return cell.getBoundingClientRect().right > room + 1;
    }).map((cell) => cell.textContent)""")


def state(page):
    return page.locator(".tile .state")
