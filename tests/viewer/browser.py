"""A real browser for tests: the system's Chromium, or else the one that Playwright installed."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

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
            page.set_default_timeout(120_000)
            page.errors, page.requests_made = [], []
            page.on("pageerror", lambda error: page.errors.append(error))
            page.on("request", lambda request: page.requests_made.append(request.url))
            page.add_init_script(script)
            page.goto(url)
            yield page
        finally:
            browser.close()
