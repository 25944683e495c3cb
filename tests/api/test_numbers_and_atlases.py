"""A number as the outcome, and several atlases, from the study to the report and the saved model."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import zscore
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import cross_val_score

import fbnapp
from fbnapp.learning.catalog import MODELS
from fbnapp.learning.estimators import MultiviewRegressor
from fbnapp.networks import multiview_features
from tests.support import fbnapp as command
from tests.support import read_tsv, simulated_scan, write_xcpd

QUICK = {"models": ["multiview"], "n_permutations": 0, "cv_repeats": 1, "cv_folds": 4, "nprocs": 1}
RNG = np.random.default_rng(0)
AGE = RNG.uniform(10, 40, 60).round(1)
PEOPLE = pd.DataFrame(
    {
        "participant_id": [f"sub-{number:02d}" for number in range(60)],
        "diagnosis": np.where(AGE > 25, "patient", "control"),
        "site": ["A", "B", "C"] * 20,
        "AGE_AT_SCAN": AGE,
        "sex": list("FFMM") * 15,
        "iq": RNG.normal(100, 15, 60).round(),
    }
)
SCANS = [simulated_scan(RNG, 200, coupling=(age - 10) / 15).round(4) for age in AGE]
FINER = [simulated_scan(RNG, 200, 20, coupling=(age - 10) / 15, pair=(3, 17)).round(4) for age in AGE]
FINER[5][:, 2] = FINER[50][:, 4] = np.nan


def study(rows=slice(None), people=PEOPLE):
    return fbnapp.Study(SCANS[rows], people[rows], tr=2)


def values(results, model="multiview"):
    return results.metrics[results.metrics["model"] == model].set_index("metric")["value"]


def test_a_number_goes_through_every_default(tmp_path):
    results = fbnapp.analyse(
        study(), label_column="age", correlates="iq", **QUICK | {"models": None, "n_permutations": 99}
    )
    assert results.verdict == "beyond-confounds"
    assert list(results.metrics["model"].unique())[-2:] == ["cpm", "covariates"]
    assert list(values(results).index) == ["r", "r_within_site", "r2", "mae", "r_adjusted"]
    rows = results.predictions.query("model == 'multiview'")
    assert rows["label"].tolist() == AGE.tolist()
    assert values(results)["mae"] == pytest.approx((rows["label"] - rows["predicted"]).abs().mean())
    assert values(results)["r2"] == pytest.approx(values(results)["r"] ** 2, abs=0.08)
    assert values(results, "covariates")["r_within_site"] < 0.3  # the age is not among them
    first = results.edges.query("model == 'cpm'").iloc[0]
    assert (first["region_a"], first["region_b"], first["direction"]) == ("1", "6", "rises with AGE_AT_SCAN")
    assert "The outcome AGE_AT_SCAN can be predicted better than chance" in str(results)

    folder = results.save(tmp_path / "age")
    assert "AUC" not in (folder / "report.html").read_text() + str(results)
    assert str(fbnapp.load_results(folder)) == str(results)
    assert results.save(folder, report=False) == folder


@pytest.mark.parametrize("options", [{"cv": "loo"}, {"cv": "leave-site-out"}, {"test_on": "site=C"}, {"tune": True}])
def test_every_model_and_scheme_takes_a_number(options):
    models = ["high-order"] if "tune" in options else list(MODELS) if "test_on" in options else ["multiview", "cpm"]
    results = fbnapp.analyse(study(), label_column="age", **QUICK | options | {"models": models})
    assert values(results, models[0])["r_within_site"] > 0.3
    assert results.predictions["predicted"].mean() == pytest.approx(AGE.mean(), abs=4)


def test_a_number_that_only_follows_site_is_no_evidence():
    people = PEOPLE.assign(site=np.where(AGE > 25, "A", "B"), score=10 * (AGE > 25) + RNG.normal(size=60))
    options = QUICK | {"n_permutations": 99, "label_column": "score", "harmonize": "none"}
    results = fbnapp.analyse(study(people=people), **options)
    assert values(results)["r"] > 0.5
    assert results.verdict == "no-evidence"
    assert (
        fbnapp.analyse(study(people=people.assign(score=1 * (AGE > 25))), outcome="number", **options).verdict
        == "inseparable"
    )


def test_what_the_outcome_is():
    people = PEOPLE.assign(stage=np.arange(60) % 9 * (np.arange(60) > 30))
    with pytest.raises(fbnapp.InputError, match="give --outcome number"):
        fbnapp.analyse(study(people=people), label_column="stage", **QUICK)
    assert "r" in values(fbnapp.analyse(study(people=people), label_column="stage", outcome="number", **QUICK))
    tens = study(people=PEOPLE.assign(stage=np.arange(60) % 10))
    assert "r" in values(fbnapp.analyse(tens, label_column="stage", **QUICK))
    assert "auc" in values(fbnapp.analyse(tens, label_column="stage", outcome="classes", **QUICK))
    with pytest.raises(fbnapp.InputError, match="sub-00 has 'patient'"):
        fbnapp.analyse(study(), outcome="number", **QUICK)


@pytest.mark.parametrize(("scale", "code"), [(AGE + 70, -9), (AGE + 70, -1), (AGE + 70, 888), (AGE - 10, 99)])
def test_a_code_far_outside_the_scale_is_no_outcome(scale, code):
    results = fbnapp.analyse(study(people=PEOPLE.assign(score=[code, *scale[1:]])), label_column="score", **QUICK)
    assert results.participants["reason"].dropna().tolist() == ["no value in column 'score'"]


def test_the_summary_names_an_extreme_outcome_and_the_unit():
    people = PEOPLE.assign(score=[400, *AGE[1:]], age_months=12 * AGE).drop(columns="AGE_AT_SCAN")
    assert "The score of sub-00, 400, holds" in str(fbnapp.analyse(study(people=people), label_column="score", **QUICK))
    assert " years on average" in str(fbnapp.analyse(study(people=people), label_column="age_months", **QUICK))


def test_a_users_regressor():
    options = QUICK | {"label_column": "age", "site_column": "none"}
    both = [fbnapp.Model("mine", Ridge(), "multiview"), "multiview"]
    results = fbnapp.analyse(study(), **options | {"models": both})
    assert values(results, "mine")["r"] == pytest.approx(values(results)["r"], abs=1e-4)
    with pytest.raises(fbnapp.InputError, match="a number needs a regressor"):
        fbnapp.analyse(study(), **options | {"models": [fbnapp.Model("mine", LogisticRegression())]})


def test_a_saved_model_of_a_number_and_the_estimator_agree(tmp_path):
    first, rest = slice(40), slice(40, None)
    fbnapp.analyse(study(first), label_column="age", site_column="none", **QUICK).save(tmp_path / "a", report=False)
    other = study(rest, PEOPLE.rename(columns={"AGE_AT_SCAN": "age"}))
    applied = fbnapp.analyse(other, apply_model=tmp_path / "a/models/multiview", n_permutations=99, nprocs=1)
    expected = MultiviewRegressor(tr=2).fit(SCANS[first], AGE[first]).predict(SCANS[rest])
    np.testing.assert_allclose(applied.predictions["predicted"], expected, rtol=1e-4)
    assert values(applied)["r2"] > 0.5
    assert "to predict AGE_AT_SCAN" in (applied.save(tmp_path / "b") / "report.html").read_text()
    unlabelled = fbnapp.analyse(fbnapp.Study(SCANS[rest], tr=2), apply_model=tmp_path / "a/models/multiview", nprocs=1)
    assert (unlabelled.save(tmp_path / "c") / "figures/scores.svg").exists()
    assert cross_val_score(MultiviewRegressor(tr=2), SCANS, AGE, cv=3).min() > 0.5


def test_z_scoring_one_classs_scans_changes_no_score():
    scaled = [scan * np.linspace(1, 9, 12) + 500 for scan in SCANS]
    changed = [zscore(scan) if age > 25 else scan for scan, age in zip(scaled, AGE, strict=True)]
    options = QUICK | {"models": ["multiview", "pearson", "tangent"]}
    before, after = (
        fbnapp.analyse(fbnapp.Study(scans, PEOPLE, 2), **options).predictions for scans in (scaled, changed)
    )
    np.testing.assert_allclose(after["score"], before["score"], atol=2e-3)


def test_several_atlases_are_ridge_on_their_features_side_by_side():
    complete = [np.nan_to_num(scan) + RNG.normal(size=scan.shape) for scan in FINER]
    joined = np.hstack([[multiview_features(scan, 2) for scan in own] for own in (SCANS, complete)]) / np.sqrt(2)
    models = ["multiview", fbnapp.Model("joined", "ridge", joined)]
    results = fbnapp.analyse(study().with_atlas("Finer", complete), harmonize="center", **QUICK | {"models": models})
    scores = results.predictions.pivot_table("score", "participant_id", "model")
    np.testing.assert_allclose(scores["multiview"], scores["joined"], atol=1e-5)
    alone = results.atlas_metrics.set_index(["atlas", "metric"])["value"]
    assert alone["Finer", "auc"] == pytest.approx(
        values(fbnapp.analyse(fbnapp.Study(complete, PEOPLE, 2), **QUICK))["auc"]
    )


@pytest.fixture(scope="module")
def three_atlases(tmp_path_factory):
    data, output = (tmp_path_factory.mktemp(name) for name in ("data", "out"))
    write_xcpd(data, PEOPLE[:40], [scan[:, :9] for scan in SCANS[:40]], atlas="Partial")
    write_xcpd(data, PEOPLE, SCANS, atlas="Coarse")
    command(write_xcpd(data, PEOPLE, FINER, atlas="Finer"), output, "participant")

    def analyse(name, *options, **keywords):
        quick = "--models", "multiview", "pearson", "--cv-repeats", 1, "--n-permutations", 19
        analyse.text = command(data, output, "group", *quick, "--analysis-name", name, *options, **keywords).text
        return output / "group" / name

    return analyse


def test_by_default_the_atlases_are_those_that_everyone_in_the_analysis_has(three_atlases):
    def atlases(*arguments):
        results = fbnapp.load_results(three_atlases(*arguments))
        return results.facts.settings["atlases"], len(results.included), len(results.regions)

    assert atlases("default") == (["Finer", "Coarse"], 60, 20)
    assert "Atlas Partial is not used, since there are no results for sub-40" in three_atlases.text
    everyone_has_it = "--participant-label", *(f"{number:02d}" for number in range(40))
    assert atlases("some", *everyone_has_it) == (["Finer", "Coarse", "Partial"], 40, 20)
    assert atlases("named", "--atlases", "Coarse", "Partial") == (["Coarse", "Partial"], 40, 12)
    assert atlases("one", "--atlases", "Coarse") == (["Coarse"], 60, 12)


def test_a_saved_model_carries_every_atlas(three_atlases):
    held_out = three_atlases("held", "--test-on", "site=C", "--atlases", "Coarse", "Finer", reports=True)
    assert "Finer alone (20 regions)" in (held_out / "figures/atlases.svg").read_text()
    assert "mean of their linear kernels" in (held_out / "methods.md").read_text()
    model = "--apply-model", held_out / "models/multiview", "--include", "site=C"
    expected = read_tsv(held_out / "predictions.tsv").query("model == 'multiview'")
    found = read_tsv(three_atlases("applied", *model) / "predictions.tsv")
    np.testing.assert_allclose(found[["score", "probability"]], expected[["score", "probability"]], atol=1e-6)
    three_atlases("lacking", *model, "--atlases", "Coarse", expect=1)
    assert "combines the atlases Coarse and Finer, but Finer is not among" in three_atlases.text
