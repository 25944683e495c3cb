"""Is it the brain, or only a confound? All signals are simulated, except where a cohort is named."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import spearmanr

import fbnapp
from tests.support import simulated_scan

QUICK = {"models": ["multiview"], "cv_repeats": 1, "n_permutations": 99, "nprocs": 1}


def moving_study(seed=0, effect=0.0, count=120, classes=2, slope=1.5, **columns):
    """Motion couples two regions, and patients move more. They also couple two others by ``effect``."""
    rng = np.random.default_rng(seed)
    motion = rng.normal(size=count)
    codes = rng.binomial(classes - 1, expit(slope * motion))
    scans = [
        simulated_scan(rng, coupling=2 * expit(moved))
        + simulated_scan(rng, coupling=effect * code, pair=(2, 10)) * (effect > 0)
        for moved, code in zip(motion, codes, strict=True)
    ]
    names = np.array(["control", "patient", "other"])[codes]
    people = pd.DataFrame({"diagnosis": names, "mean_fd": 0.1 * np.exp(motion / 2), "age": rng.uniform(20, 60, count)})
    return fbnapp.Study(scans, people.assign(**columns), tr=2)


def metric(results, name, model="multiview"):
    return results.metrics.set_index(["model", "metric"]).loc[model, name]


def test_labels_that_follow_motion_are_not_shown_beyond_it(tmp_path):
    study = moving_study(count=300)
    results = fbnapp.analyse(study, **QUICK | {"models": ["multiview", "pearson"]})
    assert results.verdict == "not-beyond-confounds"
    for model in ("multiview", "pearson"):
        assert metric(results, "auc", model)["value"] > 0.65
        assert metric(results, "auc_adjusted", model)["ci_low"] < 0.5

    folder = results.save(tmp_path)
    assert json.loads((folder / "analysis.json").read_text())["verdict"] == "not-beyond-confounds"
    assert (folder / "figures/confounds.svg").exists()
    assert "overlap weights" in (folder / "methods.md").read_text()
    for text in (repr(results), (folder / "report.html").read_text()):
        assert "but not shown beyond the measured confounds (age and head motion)" in text
        assert "The confound that matters most is head motion" in text
        assert "Unknown, and so not ruled out: sex." in text

    patients = results.predictions.assign(motion=study.participants["mean_fd"]).query("label == 'patient'")
    own = patients.query("model == 'multiview'")
    row = results.correlates.set_index(["variable", "class"]).loc["mean_fd", "patient"]
    assert row["correlation"] == pytest.approx(spearmanr(own["score"], own["motion"]).statistic)
    assert 0 < row["ci_low"] < row["correlation"] < row["ci_high"]


@pytest.mark.parametrize(
    ("study", "options"),
    [
        ({}, {}),
        ({"classes": 3}, {}),
        ({"family_id": np.arange(120) // 3}, {"cv": "loo"}),
        ({"site": np.arange(120) % 3}, {"cv": "leave-site-out"}),
        ({}, {"models": ["pearson"], "n_permutations": 39}),
    ],
    ids=["default", "three classes", "families", "new sites", "fixed scores"],
)
def test_a_real_effect_goes_beyond_the_confounds(study, options):
    assert fbnapp.analyse(moving_study(effect=2, **study), **QUICK | options).verdict == "beyond-confounds"


@pytest.mark.parametrize(("effect", "verdict"), [(0, "not-beyond-confounds"), (2, "beyond-confounds")])
def test_an_applied_model_gets_a_verdict(effect, verdict):
    trained = fbnapp.analyse(moving_study(effect=effect), **QUICK)
    applied = fbnapp.analyse(moving_study(seed=1, effect=effect), apply_model=trained, n_permutations=99)
    assert applied.verdict == verdict
    assert "the measured confounds" in repr(applied)


def test_a_confound_that_gives_the_label_away_is_inseparable():
    study = moving_study(slope=50)
    for permutations in (99, 0):
        results = fbnapp.analyse(study, **QUICK | {"n_permutations": permutations})
        assert results.verdict == "inseparable"
        assert np.isnan(metric(results, "auc_adjusted")["value"])
    assert "cannot be separated from the measured confounds" in repr(results)


def test_what_is_the_same_for_everyone_is_not_blamed():
    summary = repr(fbnapp.analyse(moving_study(slope=50, sex="F"), **QUICK))
    assert "cannot be separated from the measured confounds (age and head motion)" in " ".join(summary.split())


def test_without_permutations_there_is_no_verdict():
    results = fbnapp.analyse(moving_study(effect=2), **QUICK | {"n_permutations": 0})
    assert results.verdict is None
    assert "was not tested" in repr(results)


def test_a_tr_for_each_class_is_inseparable():
    study = moving_study(effect=2)
    trs = np.where(study.participants["diagnosis"] == "patient", 2, 2.5)
    results = fbnapp.analyse(fbnapp.Study(study.scans, study.participants, trs), **QUICK)
    assert results.verdict == "inseparable"
    assert "no two classes share the same TR" in repr(results)


def test_the_label_is_not_its_own_confound():
    study = moving_study(effect=2)
    people = study.participants.assign(sex=np.where(study.participants["diagnosis"] == "patient", "F", "M"))
    results = fbnapp.analyse(fbnapp.Study(study.scans, people, 2), label_column="sex", positive_class="F", **QUICK)
    assert results.verdict == "beyond-confounds"
    assert "not ruled out" not in repr(results)


def test_an_effect_that_the_adjustment_removes_is_pointed_out():
    rng, patient = np.random.default_rng(0), np.arange(60) % 2
    scans = [simulated_scan(rng, frames=150, coupling=code) for code in patient]
    for scan in scans[1::2]:
        scan[:45] = np.nan
    people = pd.DataFrame({"diagnosis": np.where(patient, "patient", "control")})
    results = fbnapp.analyse(fbnapp.Study(scans, people, tr=2), **QUICK)
    assert results.verdict == "no-evidence"
    assert "The adjustment for censoring may have removed an effect" in repr(results)


def test_site_alone_raises_nothing_that_is_printed():
    rng, sites = np.random.default_rng(0), np.arange(200) % 2
    scans = [simulated_scan(rng, coupling=2 * site) for site in sites]
    labels = np.where(sites ^ (rng.random(200) < 0.2), "patient", "control")
    study = fbnapp.Study(scans, pd.DataFrame({"diagnosis": labels, "site": sites}), tr=2)
    results = fbnapp.analyse(study, **QUICK | {"models": ["multiview", "pearson", "covariates"]})
    assert metric(results, "balanced_accuracy")["value"] < 0.6
    assert metric(results, "balanced_accuracy", "covariates")["value"] > 0.75
    for line in repr(results).splitlines()[1:4]:
        values = [float(word) for word in line.split() if len(word) == 4 and word.startswith("0.")]
        assert len(values) >= 2
        assert max(values) < 0.62


def test_small_sites_do_not_bias_the_auc():
    aucs = []
    for seed in range(12):
        rng, sites = np.random.default_rng(seed), np.arange(64) // 8
        scans = [simulated_scan(rng, coupling=2, pair=(site, 11)) for site in sites]
        people = pd.DataFrame({"diagnosis": ["patient", "control"] * 32, "site": sites})
        study, options = fbnapp.Study(scans, people, tr=2), QUICK | {"n_permutations": 0, "cv": "loo"}
        both = (fbnapp.analyse(study, harmonize=method, **options) for method in (None, "none"))
        aucs.append([metric(results, "auc_within_site")["value"] for results in both])
    default, uncentred = np.mean(aucs, axis=0)
    assert default == pytest.approx(0.5, abs=0.07)
    assert uncentred < 0.42


def test_people_whose_motion_is_unknown_cannot_carry_a_claim():
    values = []
    for seed in range(6):
        study = moving_study(seed, count=200, slope=2)
        people = study.participants.assign(mean_fd=lambda table: table["mean_fd"].mask(table.index < 90))
        results = fbnapp.analyse(fbnapp.Study(study.scans, people, 2), **QUICK | {"n_permutations": 0})
        values.append(metric(results, "auc_adjusted")["value"])
    assert np.mean(values) < 0.56
    assert "The adjusted AUC leaves out 90 who lack head motion." in repr(results)


def test_matched_pairs_in_a_fixed_order_can_go_beyond_the_confounds():
    rng, patient = np.random.default_rng(0), np.arange(80) % 2
    people = pd.DataFrame({"diagnosis": np.where(patient, "patient", "control"), "family_id": np.arange(80) // 2})
    study = fbnapp.Study([simulated_scan(rng, coupling=2 * code) for code in patient], people, tr=2)
    assert fbnapp.analyse(study, **QUICK).verdict == "beyond-confounds"


def test_classes_that_share_no_site_are_named():
    study = moving_study(effect=2, classes=3, slope=0.5)
    people = study.participants
    sites = np.where(people["diagnosis"] == "control", people.index % 2, people["diagnosis"] == "other")
    text = repr(fbnapp.analyse(fbnapp.Study(study.scans, people.assign(site=sites), 2), **QUICK))
    assert "Some of the groups" in text
    assert "Nothing is shown for other against patient" in text


def test_an_applied_model_allows_for_baseline_columns():
    def renamed(study):
        return fbnapp.Study(study.scans, study.participants.rename(columns={"mean_fd": "fidgeting"}), 2)

    trained, others = fbnapp.analyse(moving_study(), **QUICK), renamed(moving_study(seed=1, count=300))
    assert fbnapp.analyse(others, apply_model=trained).verdict == "beyond-confounds"
    assert fbnapp.analyse(others, apply_model=trained, baseline_columns=["fidgeting"]).verdict == "not-beyond-confounds"
