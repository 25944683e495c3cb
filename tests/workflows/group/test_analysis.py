import filecmp

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from fbnapp.learning.catalog import DEFAULT_MODELS, MODELS
from fbnapp.learning.metrics import METRICS
from tests.support import fbnapp, read_tsv, simulated_scan, simulated_study, write_xcpd


def metrics_of(folder):
    return read_tsv(folder / "metrics.tsv").set_index(["model", "metric"]).sort_index()


def test_the_default_analysis(analyse, study):
    folder = analyse()
    metrics, predictions = read_tsv(folder / "metrics.tsv"), read_tsv(folder / "predictions.tsv")
    assert list(metrics) == ["model", "metric", "value", "ci_low", "ci_high", "p_value"]
    expected = [[m, n] for m in DEFAULT_MODELS for n in (*METRICS, "balanced_accuracy_within_site", "auc_adjusted")]
    expected[9:9] = [["multiview", n] for n in ("brier", "sensitivity_at_90_specificity", "specificity_reached")]
    assert metrics[["model", "metric"]].to_numpy().tolist() == expected[:-1]  # the covariates have no adjusted AUC
    assert ((metrics["ci_low"] <= metrics["value"]) & (metrics["value"] <= metrics["ci_high"])).all()
    assert metrics.dropna()[["model", "p_value"]].to_numpy().tolist() == [["multiview", 0.05]] * 3

    assert list(predictions)[:7] == ["participant_id", "model", "repeat", "fold", "label", "predicted", "score"]
    assert (predictions["probability"].notna() == (predictions["model"] == "multiview")).all()
    assert (predictions.groupby(["participant_id", "repeat"])["fold"].nunique() == 1).all()
    assert ((predictions["score"] > 0) == (predictions["predicted"] == "patient")).all()
    for model, own in predictions.groupby("model"):
        by_fold = [roc_auc_score(f["label"] == "patient", f["score"]) for _, f in own.groupby(["repeat", "fold"])]
        assert metrics_of(folder).loc[(model, "auc"), "value"] == pytest.approx(np.mean(by_fold))

    strongest = read_tsv(folder / "edges.tsv").groupby("model").first().loc[["multiview", "pearson", "tangent"]]
    assert (
        strongest[["region_a", "region_b", "direction", "fold_share"]].to_numpy().tolist()
        == [["R1", "R6", "higher in patient", 1]] * 3
    )
    assert set(read_tsv(folder / "site_metrics.tsv")["site"]) == {"A", "B", "C"}
    gain = read_tsv(folder / "comparisons.tsv").query("model == 'multiview' and baseline == 'covariates'")
    assert (gain["ci_low"] > 0).all()
    assert "within-site AUC" in analyse.text


@pytest.mark.parametrize(
    "options", [[], ["--classifier", "logistic", "--harmonize", "combat", "--covariates", "age", "sex"]]
)
def test_every_model_finds_the_effect(analyse, options):
    aucs = metrics_of(analyse("--models", *MODELS, *options)).xs("auc", level="metric")["value"]
    assert len(aucs) == len(MODELS)
    assert aucs.drop("covariates").min() > 0.65
    assert aucs["covariates"] < 0.65


def test_results_do_not_depend_on_the_number_of_workers(analyse):
    options = "--models", "multiview", "fusion", "tangent", "--permute-all"
    one, two = analyse(*options), analyse(*options, "--nprocs", 2)
    tables = [path.name for path in one.glob("*.tsv")]
    assert filecmp.cmpfiles(one, two, tables, shallow=False)[0] == tables
    assert metrics_of(one)["p_value"].notna().sum() == 7
    assert not filecmp.cmp(one / "predictions.tsv", analyse(*options[:-1], "--random-seed", 1) / "predictions.tsv")


def test_tuning_reports_its_choices(analyse):
    tuning = read_tsv(
        analyse("--models", "fusion", "coactivity", "--tune", "--cv-repeats", 1, "--n-permutations", 0) / "tuning.tsv"
    )
    shares = tuning.groupby(["model", "setting"])["fold_share"].sum()
    assert shares.to_numpy() == pytest.approx([1] * 8)
    assert {"fusion_alpha", "fusion_rank", "sparse_lambda", "p_threshold"} < set(shares["fusion"].index)


def test_ablations_agree_with_the_models_that_they_contain(analyse):
    folder = analyse("--models", "fusion", "--ablations", "--cv-repeats", 1, "--n-permutations", 0)
    ablations = read_tsv(folder / "ablations.tsv").query("metric == 'auc'")
    assert ablations.groupby("analysis").size()[["method", "subset"]].tolist() == [8 * 4, 11 * 2]
    whole = ablations.query("features == 'fused' and p_threshold == 0.001 and views.str.count('[+]') == 3")
    expected = metrics_of(folder).loc[("fusion", "auc"), "value"]
    assert whole.query("analysis in ['method', 'subset']")["value"].tolist() == [expected] * 2


def test_three_classes(tmp_path):
    simulated_study(tmp_path / "data", 30, classes=("a", "b", "c"), effect=3)
    fbnapp(tmp_path / "data", tmp_path / "out", "participant")
    fbnapp(tmp_path / "data", tmp_path / "out", "group", "--cv-repeats", 1, "--n-permutations", 19)
    folder = tmp_path / "out/group/main"
    predictions = read_tsv(folder / "predictions.tsv")
    assert list(predictions)[6:] == [f"{what}_{name}" for what in ("score", "probability") for name in "abc"]
    np.testing.assert_allclose(predictions.filter(like="probability").dropna().sum(axis=1), 1)
    assert (predictions.filter(like="score").idxmax(axis=1) == "score_" + predictions["predicted"]).all()
    assert metrics_of(folder).loc[("multiview", "accuracy"), "value"] > 0.9
    assert len(read_tsv(folder / "class_metrics.tsv").query("model == 'pearson'")) == 3 * len(METRICS)


def test_an_analysis_is_never_replaced_unasked(study, tmp_path):
    command = *study[:2], "group", "--models", "pearson", "--n-permutations", 0, "--analysis-name", "kept"
    folder = study[1] / "group/kept"
    fbnapp(*command)
    (folder / "my_notes.txt").write_text("mine")
    before = (folder / "predictions.tsv").read_text()
    assert "up to date" in fbnapp(*command).text
    assert "--cv kfold against loo" in fbnapp(*command, "--cv", "loo", expect=1).text
    assert (folder / "predictions.tsv").read_text() == before
    fbnapp(*command, "--cv", "loo", "--overwrite")
    assert (folder / "predictions.tsv").read_text() != before
    assert (folder / "my_notes.txt").read_text() == "mine"


def test_a_covariate_that_explains_the_effect_removes_it(analyse, study, tmp_path):
    people = study[2].assign(dose=(study[2]["diagnosis"] == "patient") + np.random.default_rng(0).normal(0, 0.05, 36))
    people.to_csv(tmp_path / "people.csv", index=False)
    options = "--participants-file", tmp_path / "people.csv", "--models", "multiview", "covariates"
    assert metrics_of(analyse(*options, "--covariates", "dose")).loc[("multiview", "auc"), "value"] < 0.7
    analyse(*options, "--baseline-columns", "dose")
    assert "predict about as well as the primary model" in analyse.text


@pytest.mark.parametrize("fault", ["censoring", "missing regions"])
def test_faults_in_one_classs_data_do_not_give_it_away(tmp_path, fault):
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"participant_id": [f"sub-{n}" for n in range(120)], "group": ["control", "patient"] * 60})
    scans = [simulated_scan(rng, 120) for _ in range(120)]
    for scan in scans[1::2]:
        if fault == "censoring":
            scan[rng.choice(120, rng.integers(30, 50), replace=False)] = np.nan
        elif rng.random() < 0.7:
            scan[:, rng.choice(4, 2)] = np.nan
    fbnapp(write_xcpd(tmp_path / "data", people, scans), tmp_path / "out", "participant")
    models = "multiview", "tangent", "mutual-information", "coactivity", "covariates"
    fbnapp(tmp_path / "data", tmp_path / "out", "group", "--models", *models, "--cv-repeats", 1, "--n-permutations", 0)
    aucs = metrics_of(tmp_path / "out/group/main").xs("auc", level="metric")["value"]
    assert aucs["covariates"] > 0.75
    assert aucs.drop("covariates").max() < 0.65


@pytest.mark.parametrize(
    ("options", "remark"),
    [
        (["--models", "multiview", "--tune"], "--tune has no effect: none of the models selects"),
        (["--models", "pearson", "--tune", "--no-drafts"], "--no-drafts has no effect: no fusion is tuned"),
        (["--models", "multiview", "--cv", "loo"], "--cv-folds and --cv-repeats have no effect: --cv is loo"),
        (["--models", "pearson", "--permute-all"], "--permute-all has no effect: there is only one model"),
        (["--models", "pearson", "--p-threshold", 0.02], None),
    ],
)
def test_an_option_that_changes_nothing_is_remarked_on(analyse, options, remark):
    analyse(*options)
    assert remark in analyse.text if remark else "no effect" not in analyse.text


def test_the_methods_name_only_the_harmonisation_that_ran(analyse):
    options = "--classifier", "forest", "--harmonize", "combat", "--n-permutations", 0, "--cv-repeats", 1
    methods = (analyse("--models", "multiview", "pearson", *options, reports=True) / "methods.md").read_text()
    assert "Each site's mean was removed for multiview." in methods
    assert "ComBat" not in methods


def test_a_mistyped_session_is_refused(analyse):
    analyse("--session-label", "baseline", expect=1)
    assert "No run has session 'baseline'" in analyse.text
