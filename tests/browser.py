"""Servers on loopback, and a real Chromium to visit them."""

import os
import shutil
import threading
from contextlib import contextmanager

import pytest

from emorank.web.address import Address
from emorank.web.server import Server

DESKTOP, PHONE = {"width": 1200, "height": 860}, {"width": 375, "height": 740}
PATIENCE_S = 120
_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def serving(make_app, **address):
    """Run `make_app(address)` in a thread on a free port of loopback, and give its URL there."""
    with Server(Address(**{"port": 0, **address})) as server:
        thread = threading.Thread(target=server.run, args=[make_app(server.address)], daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.address.port}/"
        finally:
            server.stop()
            thread.join(PATIENCE_S)


@contextmanager
def open_chromium(*flags):
    """Skips the test where there is no Chromium, unless EMORANK_REQUIRE_DATA is set."""
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        (pytest.fail if os.environ.get("EMORANK_REQUIRE_DATA") else pytest.skip)("needs chromium on the PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE_S * 1000)
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0  # Chromium's sandbox refuses to run as root
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=[*_FLAGS, *flags], chromium_sandbox=not as_root)
        yield browser
        browser.close()


@contextmanager
def visitors(browser):
    """Give `visit(url)`, a page with storage of its own. A script's error or a breach of the CSP fails the test."""
    contexts, faults = [], []

    def visit(url, viewport=DESKTOP, script=None, **settings):
        contexts.append(context := browser.new_context(viewport=viewport, **settings))
        context.set_default_timeout(PATIENCE_S * 1000)
        if script:
            context.add_init_script(script)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.goto(url)
        return page

    try:
        yield visit
    finally:
        for context in contexts:
            context.close()
    assert not faults


def tab_to(page, target):
    target.wait_for()
    for _ in range(60):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab never reaches {target}")


def press(page, name):
    """Reach a button with the Tab key, and press it."""
    tab_to(page, page.get_by_role("button", name=name, exact=True).first)
    page.keyboard.press("Enter")
