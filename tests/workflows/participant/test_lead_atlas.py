"""Of several atlases that the user has not named, only the lead gets networks."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest

from fbnapp.analysis.lead_atlas import lead_among
from tests.fmriprep import contents
from tests.support import fbnapp, simulated_scan, write_xcpd

SIZES = {"Coarse": 9, "Fine": 12}


def write_study(root, count=1, sizes=SIZES, seed=0):
    rng = np.random.default_rng(seed)
    identifiers = [f"sub-{number:02d}" for number in range(1, count + 1)]
    people = pd.DataFrame({"participant_id": identifiers, "diagnosis": np.resize(["control", "patient"], count)})
    for atlas, size in sizes.items():
        write_xcpd(root, people, [simulated_scan(rng, regions=size) for _ in identifiers], atlas=atlas)
    return root


def atlases_with(out, ending, subject="01"):
    return {re.search("atlas-([^_]+)", path.name)[1] for path in out.glob(f"sub-{subject}/func/*{ending}")}


@pytest.fixture
def data(tmp_path):
    return write_study(tmp_path / "data")


@pytest.mark.parametrize(
    ("sizes", "people", "lead"),
    [
        ({f"4S{size}": size for size in range(156, 1057, 100)}, None, "4S156"),
        ({"Other": 200, "AAL116": 116}, None, "AAL116"),
        ({"Other": 300, "AAL116": 116}, {"Other": 9, "AAL116": 8}, "Other"),
        ({"Huge": 900, "Large": 600}, {"Huge": 9, "Large": 8}, "Large"),
        ({"B": 100, "A": 300}, None, "A"),
    ],
)
def test_which_atlas_leads(sizes, people, lead):
    assert lead_among(sizes, people) == lead


def test_what_is_left_out_is_told_and_the_advice_adds_it(data, out):
    summary = fbnapp(data, out, "participant", reports=True).text
    assert atlases_with(out, "_timeseries.tsv") == set(SIZES)
    assert atlases_with(out, "_relmat.tsv") == {"Fine"}
    report, citation = out / "sub-01.html", out / "logs/CITATION.md"
    assert "Only time series were written for Coarse" in report.read_text()
    assert all("estimated only in Fine" in path.read_text() for path in (report, citation))
    assert "2 already done" in fbnapp(data, out, "participant").text

    advice = re.search(r"--atlases \w+", summary)[0].split()
    fbnapp(data, out, "participant", *advice, reports=True)
    assert atlases_with(out, "_relmat.tsv") == set(SIZES)
    assert "estimated only" not in report.read_text()
    assert "Only time series" not in report.read_text() + fbnapp(data, out, "participant").text


def test_reports_that_are_added_later_are_told(data, out):
    fbnapp(data, out, "participant")
    assert "Reports were written for" in fbnapp(data, out, "participant", reports=True).text
    assert "Reports were written for" not in fbnapp(data, out, "participant", reports=True).text


@pytest.mark.parametrize("reason", ["none", "new input", "lost record", "overwrite"])
def test_a_rerun_keeps_the_networks_that_are_there(data, out, reason):
    fbnapp(data, out, "participant", "--atlases", *SIZES)
    (path,) = out.glob("sub-01/func/*Coarse_stat-sparse_relmat.tsv")
    before = path.read_bytes()
    if reason == "new input":
        write_study(data, sizes={"Coarse": SIZES["Coarse"]}, seed=1)
    if reason == "lost record":
        next(out.glob("sub-01/func/*Coarse_desc-record*")).unlink()
    fbnapp(data, out, "participant", *(["--overwrite"] if reason == "overwrite" else []))
    assert (path.read_bytes() == before) == (reason != "new input")
    assert "2 already done" in fbnapp(data, out, "participant", "--atlases", *SIZES).text


def test_deleted_matrices_come_back_only_for_the_lead(data, out):
    fbnapp(data, out, "participant", "--atlases", *SIZES)
    for path in out.glob("sub-01/func/*_relmat.tsv"):
        path.unlink()
    fbnapp(data, out, "participant")
    assert atlases_with(out, "_relmat.tsv") == {"Fine"}


def test_a_person_s_results_do_not_depend_on_who_else_is_in_the_job(tmp_path, out):
    data = write_study(tmp_path / "data", count=2)
    next(data.glob("sub-01/func/*Fine*.tsv")).unlink()
    fbnapp(data, out, "participant")
    assert [atlases_with(out, "_relmat.tsv", subject) for subject in ("01", "02")] == [{"Coarse"}, {"Fine"}]
    fbnapp(data, tmp_path / "alone", "participant", "--participant-label", "02")
    assert contents(tmp_path / "alone/sub-02") == contents(out / "sub-02")


def test_the_group_level_computes_the_networks_that_are_not_stored(tmp_path, out):
    data, full = write_study(tmp_path / "data", count=12), tmp_path / "full"
    fbnapp(data, out, "participant")
    shutil.copytree(out, full)
    fbnapp(data, full, "participant", "--atlases", "Coarse")
    options = "--atlases", "Coarse", "--models", "fusion", "sparse", "--cv-folds", 3, "--cv-repeats", 1
    for folder in (out, full):
        fbnapp(data, folder, "group", *options, "--n-permutations", 0)
    for table in ("group/main/predictions.tsv", "group/main/edges.tsv"):
        assert (out / table).read_bytes() == (full / table).read_bytes()
