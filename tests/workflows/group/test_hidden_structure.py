"""Copies, denoising and missing regions, each of which can pass for a difference between the classes."""

import json

import numpy as np
import pandas as pd
import pytest

from tests.fmriprep import save_tsv
from tests.support import fbnapp, read_tsv, simulated_scan, write_xcpd

VIEWS = "--views", "pearson", "high-order"
QUICK = "--models", "multiview", "--cv-repeats", 1, "--n-permutations", 0


def prepared(folder, scans, first=0, **columns):
    identifiers = [f"sub-{first + number:02}" for number in range(len(scans))]
    people = pd.DataFrame({"participant_id": identifiers, "group": ["control", "patient"] * (len(scans) // 2)})
    places = write_xcpd(folder / "data", people.assign(**columns), scans), folder / "out"
    fbnapp(*places, "participant", *VIEWS)
    return places


def table(places, name):
    return read_tsv(places[1] / f"group/main/{name}.tsv")


def scans_of(count, seed=0, **options):
    rng = np.random.default_rng(seed)
    return [simulated_scan(rng, **options) for _ in range(count)]


@pytest.mark.parametrize("scheme", ["kfold", "loo", "leave-site-out"])
def test_copies_are_named_and_share_a_fold(tmp_path, scheme):
    own = scans_of(20)
    places = prepared(tmp_path, own + [3 * scan[4:] + 1 for scan in own[:10]], site=list("AABBCC") * 5)
    text = fbnapp(*places, "group", *QUICK, "--cv", scheme).text
    assert "count as one family: sub-00 = sub-20, sub-01 = sub-21" in text
    folds = table(places, "predictions")["fold"]
    assert folds[:10].tolist() == folds[20:].tolist()
    assert table(places, "participants")["same_scan_as"].dropna().index.tolist() == [*range(10), *range(20, 30)]


def test_a_study_of_copies_is_refused(tmp_path):
    places = prepared(tmp_path, scans_of(2) * 5)
    assert "too few independent people" in fbnapp(*places, "group", *QUICK, expect=1).text


def test_a_model_knows_its_training_people_by_their_data(tmp_path):
    own = scans_of(10)
    training = prepared(tmp_path / "a", own)
    fbnapp(*training, "group", *QUICK)
    applying = "group", "--apply-model", training[1] / "group/main/models/multiview", "--analysis-name", "applied"
    assert "trained on these very scans" in fbnapp(*training, *applying, expect=1).text

    same_ids = prepared(tmp_path / "b", [*scans_of(4, seed=1), 10 * own[0][5:], own[1] + 7])
    (same_ids[0] / "participants.tsv").unlink()
    advice = fbnapp(*same_ids, *applying, expect=1).text.partition("Leave them out with ")[2].split()
    assert advice == ["--exclude", "participant_id=sub-04", "participant_id=sub-05"]
    assert "trained on 10 other people" in fbnapp(*same_ids, *applying, *advice).text


@pytest.mark.parametrize("strays", [0, 8], ids=["wholly", "mostly"])
def test_denoising_that_follows_the_label_gives_no_claim(tmp_path, strays):
    without_global_signal = (np.arange(60) % 2 == 1) ^ (np.arange(60) < strays)
    scans = [
        s - s.mean(axis=1, keepdims=True) * gone
        for s, gone in zip(scans_of(60, seed=1), without_global_signal, strict=True)
    ]
    places = prepared(tmp_path, scans)
    for path, gone in zip(sorted(places[0].glob("sub-*/func/*.json")), without_global_signal, strict=True):
        path.write_text(
            json.dumps({"RepetitionTime": 2, "ConfoundRegressors": ["csf", *["global_signal"] * int(gone)]})
        )
    fbnapp(*places, "participant", *VIEWS)
    text = fbnapp(*places, "group", *QUICK, "--n-permutations", 99).text
    assert "denoising explains the result" in text.lower()
    assert "29 more with global_signal" in text
    assert table(places, "metrics").query("metric == 'auc'")["value"].item() < 0.65
    fbnapp(*places, "group", *QUICK, "--harmonize", "none", "--overwrite")
    assert table(places, "metrics").query("metric == 'auc'")["value"].item() > 0.75


def test_regions_that_several_lack_are_dropped_and_the_rest_keep_their_names(tmp_path):
    rng = np.random.default_rng(0)
    scans = [simulated_scan(rng, coupling=3 * (number % 2), pair=(4, 9)) for number in range(30)]
    cut = prepared(tmp_path / "cut", [scan[:, 2:] for scan in scans[:20]])
    for scan in scans[:4]:
        scan[:, :2] = np.nan
    gaps = prepared(tmp_path / "gaps", scans[:20])
    for places in (cut, gaps):
        text = fbnapp(*places, "group", *QUICK, "--models", "fusion", "coactivity").text
    assert "left out of the primary model for everyone: R1 and R2" in text
    np.testing.assert_allclose(table(gaps, "predictions")["score"], table(cut, "predictions")["score"], atol=1e-4)
    assert table(gaps, "edges").loc[0, ["region_a", "region_b"]].tolist() == ["R5", "R10"]

    new = prepared(tmp_path / "new", scans[20:])
    fbnapp(*new, "group", "--apply-model", gaps[1] / "group/main/models/multiview")
    assert table(new, "metrics").query("metric == 'auc'")["value"].item() == 1


def test_a_numbered_region_that_a_table_leaves_out_is_missing(tmp_path):
    data, out = tmp_path / "data", tmp_path / "out"
    for number, scan in enumerate(scans_of(8)):
        series = pd.DataFrame(scan, columns=[f"Mean_{code}" for code in range(1, 13)])
        save_tsv(data / f"sub-{number}_timeseries.tsv", series.drop(columns=["Mean_3", "Mean_12"][: number % 3]))
    save_tsv(data / "participants.tsv", {"participant_id": range(8), "group": ["control", "patient"] * 4})
    fbnapp(data, out, "participant", *VIEWS)
    fbnapp(data, out, "group", *QUICK)
    assert table((data, out), "participants")["missing_regions"].tolist() == [0, 1, 2, 0, 1, 2, 0, 1]
    assert table((data, out), "regions")["name"].tolist() == list(range(1, 13))
