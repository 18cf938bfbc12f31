"""Headless Chromium, which reaches nothing but the page."""

import contextlib
import shutil

from playwright.sync_api import expect, sync_playwright

from tests.processes import program

expect.set_options(timeout=120_000)
FLAGS = ["--disable-gpu", "--disable-quic", "--no-proxy-server"]
FLAGS += ["--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


@contextlib.contextmanager
def browsing(**context):
    """A page. Any script error, or anything that the page's own policy blocked, fails the test."""
    path = shutil.which("google-chrome") or shutil.which("chromium-browser") or program("chromium")
    with sync_playwright() as playwright:
        browser, errors = playwright.chromium.launch(executable_path=path, args=FLAGS), []
        page = browser.new_page(**context)
        page.set_default_timeout(120_000)
        page.on("pageerror", errors.append)
        page.on("console", lambda said: "Security Policy" in said.text and errors.append(said.text))
        yield page
        browser.close()
    assert not errors
