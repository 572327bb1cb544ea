"""The site in headless Chromium, from disk. COMPOSER_CHROMIUM names the browser if it is not on the PATH."""

import os
import shutil

import pytest

import composer
from tests.site.samples import TITLE

playwright = pytest.importorskip("playwright.sync_api", reason="the browser tests need `pip install playwright`")

_NAMES = ("chromium", "chromium-browser", "google-chrome")
CHROMIUM = os.environ.get("COMPOSER_CHROMIUM") or next(filter(None, map(shutil.which, _NAMES)), None)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no Chromium is on the PATH, and COMPOSER_CHROMIUM is not set")


@pytest.fixture(scope="module")
def browser():
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # Chromium's sandbox does not start for root
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, chromium_sandbox=not is_root, args=["--disable-gpu"])


@pytest.fixture
def page(browser):
    """A page that fails the test on any console message, script error, failed load or request beyond the disk."""
    page, faults = browser.new_page(offline=True), []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("requestfailed", lambda request: faults.append(request.url))
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url))
    yield page
    page.close()
    assert not faults


def _open(page, site, name, address=""):
    page.goto((site / f"{name}.html").as_uri() + address)
    page.evaluate("document.fonts.ready")


def test_the_chooser_gives_the_class_and_the_yaml_or_the_reason(page, site):
    _open(page, site, "chooser")
    answer = page.locator("#answers > section:visible")
    for kind, use in {"source": "rollout", "target": "monte_carlo", "learner": "proximal_policy"}.items():
        page.check(f"[name={kind}][value={use}]")
    assert "whole-episodes" in answer.inner_text() and "source: episodes" in answer.inner_text()
    assert page.locator("label.refused [value=replay]").count() == 1
    page.check("[value=episodes]")
    assert answer.locator("h3").inner_text() == "On-policy, policy-based, Monte Carlo"
    answer.get_by_role("button").click()
    copied = composer.parse_spec(page.evaluate("getSelection().toString()"))
    assert str(composer.check(copied).taxonomy) == "on-policy, policy, monte-carlo"
    page.reload()
    answer.get_by_role("link", name="PPO with Monte Carlo returns").click()
    assert page.inner_text("h1") == "PPO with Monte Carlo returns"
    _open(page, site, "chooser", "#source=nonsense&target=n_step")
    assert "uncorrected-multi-step" in answer.inner_text()


def test_the_comparison_marks_what_differs(page, site):
    _open(page, site, "compare", "#left=dqn")
    page.select_option("[name=right]", "double_dqn")
    page.check("[name=differences]")
    assert page.locator("tr.differs th").all_inner_texts() == ["page", "paper", "v_next"]
    assert page.locator("tr.same").count() == 0 and page.locator("tr.differs math").count() == 2
    page.select_option("[name=right]", "marked")
    assert page.locator("tr.differs td a").nth(1).inner_text() == TITLE


@pytest.mark.parametrize("width", [390, 1200])
def test_pages_fit_the_window(page, site, width):
    page.set_viewport_size({"width": width, "height": 800})
    algorithms = [f"algorithms/{name}" for name in ("dqn", "ppo", "trpo", "sac")]
    for name in ["index", "primer", "chooser", "compare", "components", "algorithms/marked", *algorithms]:
        _open(page, site, name)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, name
        spills = """texts => texts.filter(text => text.getBBox().width > text.previousSibling.getBBox().width).length"""
        assert page.locator("svg text").evaluate_all(spills) == 0, name
    assert page.evaluate("[...document.fonts].map(font => font.status)") == ["loaded"]
