import json
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure
from playwright.sync_api import sync_playwright

from fbnapp.reports import plots
from tests.support import fbnapp, read_tsv, simulated_study

QUICK = "--cv-folds", 3, "--cv-repeats", 1, "--n-permutations", 99, "--models", "multiview", "pearson", "covariates"
MARKUP = "<b>x</b>", "=1+1", "$\\frac{$", '"><script>alert(1)</script>'


def analysed(folder, *options, **study):
    simulated_study(folder / "data", **study)
    fbnapp(folder / "data", folder / "out", "participant")
    fbnapp(folder / "data", folder / "out", "group", *QUICK, *options, reports=True)
    return folder / "out/group/main"


@pytest.fixture(scope="module")
def open_page(require):
    """Load a file in Chromium, and fail on any error, dialog, outside request or broken figure."""
    require(shutil.which("chromium"), "Chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))

        def load(path):
            page, trouble = browser.new_page(), []
            for event in ("pageerror", "console", "dialog", "requestfailed"):
                page.on(event, lambda what: trouble.append(what))
            page.on("request", lambda r: r.url == path.as_uri() or r.url.startswith("data:") or trouble.append(r))
            page.goto(path.as_uri())
            widths = page.evaluate("Array.from(document.images, image => image.naturalWidth)")
            assert not trouble
            assert min(widths) > 0
            return page

        yield load
        browser.close()


def test_both_reports_load_and_users_text_stays_text(tmp_path, open_page):
    regions = [MARKUP[0], *"bcde", MARKUP[2], MARKUP[1], MARKUP[3], *"ijkl"]
    sites = [MARKUP[3]] * 12 + [MARKUP[2]] * 12
    folder = analysed(tmp_path, "--positive-class", MARKUP[1], classes=MARKUP[:2], regions=regions, site=sites)
    page = open_page(folder / "report.html")
    assert all(text in page.text_content("body") for text in MARKUP)
    assert page.locator("b, script").count() == 0
    assert "not a diagnostic device" in page.inner_text("body")
    assert {MARKUP[0], MARKUP[2]} <= set(ElementTree.parse(folder / "figures/connectogram.svg").getroot().itertext())
    assert set(read_tsv(folder / "predictions.tsv")["label"]) == {"<b>x</b>", "'=1+1"}

    fbnapp(tmp_path / "data", tmp_path / "out", "participant", "--participant-label", "001", reports=True)
    assert open_page(tmp_path / "out/sub-001.html").locator("figure").count() == 2


def test_the_answer_fills_the_first_screen_of_a_page_that_fits_a_phone_and_prints_whole(tmp_path, open_page):
    columns = {"age": np.arange(60) % 17, "sex": list("FFMM") * 15, "site": ["A"] * 36 + ["B"] * 24}
    folder = analysed(tmp_path, "--test-on", "site=B", "--correlates", "age", count=60, **columns)
    page = open_page(folder / "report.html")
    for width in (1200, 400):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert sum(page.locator(".answer p").nth(1).bounding_box()[key] for key in ("y", "height")) < 800
    assert "Who was eligible" not in page.inner_text("body")
    page.emulate_media(media="print")
    assert all(words in page.inner_text("body") for words in ("Who was eligible", "Standardised difference"))
    for name in ("participants", "confounds", "calibration", "correlates", "connectogram"):
        assert {"#0072b2", "#d55e00"} <= set(re.findall(r"#\w{6}", (folder / f"figures/{name}.svg").read_text()))
    for name in ("models", "curves", "confusion", "subgroups", "quality", "flow", "learning_curve"):
        assert not re.search("#0072b2|#d55e00", (folder / f"figures/{name}.svg").read_text())


def test_with_no_effect_the_report_says_so_and_shows_no_connections(tmp_path):
    folder = analysed(tmp_path, effect=0, count=40)
    page = (folder / "report.html").read_text()
    assert "There is no evidence of a difference" in page
    assert "No connections are shown" in page
    assert not (folder / "figures/connectogram.svg").exists()


@pytest.mark.parametrize("strays", [0, 8], ids=["wholly", "mostly"])
def test_with_labels_that_follow_site_the_report_blames_the_site(tmp_path, strays):
    people = simulated_study(tmp_path / "data", 80, classes=("A", "B"), seed=1).rename(columns={"diagnosis": "site"})
    people["diagnosis"] = np.where((people["site"] == "A") ^ (people.index < strays), "control", "patient")
    people.to_csv(tmp_path / "data/participants.tsv", sep="\t", index=False)
    fbnapp(tmp_path / "data", tmp_path / "out", "participant")
    fbnapp(tmp_path / "data", tmp_path / "out", "group", *QUICK, reports=True)
    folder = tmp_path / "out/group/main"
    assert "site explains the result" in (folder / "report.html").read_text().lower()
    assert not (folder / "figures/connectogram.svg").exists()
    assert read_tsv(folder / "metrics.tsv")["p_value"].notna().any() == bool(strays)


def test_reports_are_rebuilt_from_the_outputs_alone(tmp_path):
    options = "--tune", "--ablations", "--harmonize", "combat", "--p-threshold", 0.02, "--models", "high-order"
    folder = analysed(tmp_path, *options, classes=("a", "b", "c"), site=["A"] * 12 + ["B"] * 12)
    page = (folder / "report.html").read_text()
    assert all(words in page for words in ("exploratory", 'id="tuning"', "ANOVA (p &lt; 0.02)", "99 permutations"))
    assert "ComBat (Johnson et al., 2007)" in (folder / "methods.md").read_text()
    assert "@article{johnson2007," in (folder / "methods.bib").read_text()
    assert json.loads((folder / "analysis.json").read_text())["versions"]["numpy"] in page

    shutil.rmtree(tmp_path / "data")
    (folder / "report.html").unlink()
    fbnapp(tmp_path / "data", tmp_path / "out", "group", "--reports-only", reports=True)
    assert (folder / "report.html").read_text() == page
    fbnapp(
        tmp_path / "data", tmp_path / "out", "participant", "--reports-only", "--participant-label", "002", reports=True
    )
    assert [path.name for path in (tmp_path / "out").glob("*.html")] == ["sub-002.html"]


def test_plots_draw_on_the_axes_that_they_are_given():
    first, second, third = Figure().subplots(3)
    assert plots.plot_roc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8], first) is first
    assert np.trapezoid(*first.lines[-1].get_data()[::-1]) == pytest.approx(0.75, abs=0.01)
    assert plots.plot_confusion(list("aaab"), list("abbb"), ["a", "b"], second) is second
    assert [text.get_text() for text in second.texts] == ["33%", "67%", "0%", "100%"]
    assert plots.plot_connectogram([("x", "z", 1, "up")], ["x", "y", "z"], ax=third) is third
    assert [text.get_text() for text in third.texts] == ["x", "z"]
