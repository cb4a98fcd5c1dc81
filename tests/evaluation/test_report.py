import os
import shutil

import numpy as np
import pytest
import soundfile
from playwright.sync_api import sync_playwright

from tests.evaluation.factories import make_evaluation, make_ground_truth, make_run, simulate_evaluation, simulate_run

MARKUP = '"><img src=x></text></svg>{{ 7*7 }}&amp;'
SHORT_MARKUP = "</svg><img src=x>$\\x$"


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path and "CI" not in os.environ:
        pytest.skip("there is no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def open_report(browser, render_files, tmp_path):
    """Return a function that opens an evaluation's report, which must load nothing else and log no error."""
    page = browser.new_page(viewport={"width": 1200, "height": 900})
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: errors.append(message.text))

    def open_page(evaluation):
        report = tmp_path / "report.html"
        report.write_bytes(render_files(evaluation)["report.html"])
        page.goto(report.as_uri())
        assert (requests, errors) == ([report.as_uri()], [])
        return page

    yield open_page
    page.close()


@pytest.mark.parametrize(
    ("target_type", "figure_section"), [("multiclass", "confusion"), ("multilabel", "tags"), ("regression", "scatter")]
)
def test_report_explains_itself_and_keeps_user_text_as_text(open_report, target_type, figure_section):
    evaluation = simulate_evaluation(target_type, [SHORT_MARKUP, MARKUP, "rock"], system_names=[MARKUP, "weak"])
    page = open_report(evaluation)
    assert page.locator("section").first.get_attribute("id") == "ranking"
    assert page.locator("#ranking-table td.text").all_inner_texts() == [MARKUP, "weak"]
    assert "Responsible: duration" in page.inner_text("#ranking")
    assert "/archive/1.wav" in page.inner_text("#protocol")
    assert page.locator("#differences-table .significant").count() >= 2
    assert SHORT_MARKUP in page.locator(f"#{figure_section} svg").first.text_content()
    assert page.locator("#learning_curve svg, #importance svg").count() == 2
    assert page.locator("#label_errors td.text").nth(1).inner_text().startswith("artist ")
    text = page.inner_text("body")
    for phrase in ("labels.txt", "Artist filter", "of a system.", "of a block.", "versions.numpy"):
        assert text.count(phrase) == 1, phrase
    assert page.locator("img, script").count() == 0
    assert page.evaluate("[...document.querySelectorAll('nav a')].every(a => document.querySelector(a.hash))")
    assert page.evaluate("document.documentElement.scrollWidth") <= 1200


def test_label_error_candidate_plays(open_report, tmp_path):
    path = tmp_path / 'a #1? 100% "é" <img src=x>.wav'
    soundfile.write(path, np.sin(np.arange(22050) / 10), 22050)
    truth = make_ground_truth("ababab", paths=[str(path), *(f"/{index}" for index in range(5))])
    page = open_report(make_evaluation(truth, [make_run("s", [1, 1, 0, 1, 0, 1])]))
    assert page.locator("#label_errors td").first.inner_text() == f"{tmp_path.name}/{path.name}"
    page.locator("h1").click()  # a page may play audio only after a user gesture
    assert page.locator("audio").evaluate("audio => audio.play().then(() => audio.duration)") == pytest.approx(1)


def test_window_sweep_has_a_figure_and_details_for_the_best_windows_only(open_report):
    truth = make_ground_truth("ab" * 20)
    runs = [
        simulate_run(f"{name}-w{window}", truth, window / 20, window, system_name=name, window=window)
        for name in ("nn", "svm")
        for window in range(1, 21)
    ]
    evaluation = make_evaluation(truth, runs)
    page = open_report(evaluation)
    assert {"nn", "svm", "window (bars)"} <= set(page.locator("#windows text").all_text_contents())
    assert page.locator("#confusion svg").count() == 2
    assert page.locator("#ranking-table tbody tr").count() == 40
    assert "2 of 40 runs" in evaluation.ranking()
