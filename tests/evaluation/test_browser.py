"""The report as its reader meets it, in Chromium."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from sklearn.metrics import confusion_matrix

from oddsmith.evaluation import evaluate
from oddsmith.report.charts import HEIGHT, WIDTH

QUIET = "headless disable-gpu disable-quic no-first-run disable-background-networking"


@pytest.fixture(scope="module")
def browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in *QUIET.split(), "disable-component-update", "disable-sync":
        options.add_argument(f"--{flag}")
    if hasattr(os, "geteuid") and os.geteuid() == 0:  # Chromium's sandbox refuses to run as root.
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield opened


@pytest.fixture
def page(browser, risk, tmp_path):
    evaluate(risk.model, risk.rows, risk.y, threshold=0.637).report(tmp_path / "report.html")
    browser.set_window_size(1200, 900)
    browser.get((tmp_path / "report.html").as_uri())
    yield browser
    assert browser.get_log("browser") == []


def checked_threshold(page, risk):
    """The threshold on show, once the matrix and the ROC curve's marker are seen to follow it."""

    def shown(name):
        return float(page.find_element("css selector", f"[data-text={name}]").text)

    counts = confusion_matrix(risk.y == "good", risk.chances[:, 1] > shown("threshold"))
    assert [shown(name) for name in ("tn", "fp", "fn", "tp")] == counts.ravel().tolist()
    marker = page.find_element("css selector", "[data-point=roc]")
    place = [float(marker.get_dom_attribute(name)) for name in ("cx", "cy")]
    wrong_shares = counts[0, 1] / counts[0].sum(), counts[1, 0] / counts[1].sum()
    assert place == pytest.approx([WIDTH * wrong_shares[0], HEIGHT * wrong_shares[1]], abs=0.1)
    return shown("threshold")


def test_the_slider_updates_the_confusion_matrix(page, risk):
    slider = page.find_element("id", "threshold")
    assert checked_threshold(page, risk) == 0.637
    slider.send_keys(Keys.RIGHT)
    assert checked_threshold(page, risk) == 0.64
    ActionChains(page).drag_and_drop_by_offset(slider, -200, 0).perform()
    assert 0.1 < checked_threshold(page, risk) < 0.5
    slider.send_keys(Keys.HOME)
    assert checked_threshold(page, risk) == 0
    slider.send_keys(Keys.END)
    assert checked_threshold(page, risk) == 1
    page.find_element("id", "reset").click()
    assert checked_threshold(page, risk) == 0.637


def test_the_page_fits_a_phone(page):
    page.set_window_size(400, 800)
    root = "document.documentElement"
    assert page.execute_script(f"return {root}.scrollWidth - {root}.clientWidth") == 0


def test_on_paper_the_numbers_stay_and_the_controls_go(page, risk):
    page.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
    try:
        assert not page.find_element("id", "threshold").is_displayed()
        assert checked_threshold(page, risk) == 0.637
    finally:
        page.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": ""})
