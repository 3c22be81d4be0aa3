"""A real browser for tests: the system's Chromium, or else the one that Playwright installed."""

import re
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE = 120_000  # ms

# Without a GPU, drawing takes nearly all of a page's time. With this, it draws only while `window.drawing`.
UNDRAWN = """
const draws = ["drawArrays", "drawElements", "drawArraysInstanced", "drawElementsInstanced", "clear"];
for (const name of draws) {
    const draw = WebGL2RenderingContext.prototype[name];
    WebGL2RenderingContext.prototype[name] = function (...given) {
        if (window.drawing) draw.apply(this, given);
    };
}
const frame = requestAnimationFrame;
window.requestAnimationFrame = (callback) => setTimeout(() => frame(callback), 60);
window.cancelAnimationFrame = clearTimeout;"""


def explains_itself(page, about, legend, control):
    """The page says what it shows, has a legend, and lists its controls on `h`: each with these words."""
    for part, words in (("about", about), ("legend", legend)):
        page.locator(f"#hud-{part}", has_text=words).wait_for()
    for state in ("visible", "hidden"):
        page.keyboard.press("h")
        page.locator("#hud-help", has_text=control).wait_for(state=state)
    assert not page.errors


def field(page, label):
    """The box beside a label on the panel."""
    return page.get_by_text(label, exact=True).locator("xpath=following::input[not(@type='hidden')][1]")


def reads(page, label, words):
    """Waits until that box holds the words."""
    expect(field(page, label)).to_have_value(re.compile(re.escape(words)), timeout=PATIENCE)


@contextmanager
def open_page(url, size=(800, 500), script=""):
    """A page at `url`. `page.errors` collects its script errors, and `page.requests_made` what it fetched."""
    with sync_playwright() as playwright:
        program = (
            shutil.which("chromium") or shutil.which("google-chrome") or playwright.chromium.executable_path
        )
        if not Path(program).exists():
            pytest.skip("no browser: install chromium, or run `playwright install chromium`")
        browser = playwright.chromium.launch(executable_path=program, args=["--enable-unsafe-swiftshader"])
        try:
            page = browser.new_page(viewport={"width": size[0], "height": size[1]}, ignore_https_errors=True)
            page.set_default_timeout(PATIENCE)
            page.errors, page.requests_made = [], []
            page.on("pageerror", lambda error: page.errors.append(error))
            page.on("request", lambda request: page.requests_made.append(request.url))
            page.add_init_script(script)
            page.goto(url)
            yield page
        finally:
            browser.close()
