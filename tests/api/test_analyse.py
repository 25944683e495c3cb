"""One call from a study to its results, which are the command's."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fbnapp
from fbnapp.errors import UsageError
from tests.support import fbnapp as command
from tests.support import read_tsv, simulated_scan

QUICK = {"cv_folds": 4, "cv_repeats": 2, "n_permutations": 39}
REGIONS = [f"R{number}" for number in range(1, 13)]
ESTIMATES = ["value", "ci_low", "ci_high", "p_value"]


@pytest.fixture(params=["folder", "arrays"])
def study(request, cohort, folders):
    if request.param == "folder":
        return fbnapp.load(folders[1], participants=folders[0] / "participants.tsv")
    return fbnapp.Study(cohort[1], participants=cohort[0], tr=2.0, regions=REGIONS)


@pytest.fixture(scope="module")
def by_command(folders):
    command(*folders, "group", "--cv-folds", 4, "--cv-repeats", 2, "--n-permutations", 39, reports=True)
    return folders[1] / "group/main"


def others(count=10):
    rng, patient = np.random.default_rng(1), np.arange(count) % 2
    scans = [simulated_scan(rng, coupling=3 * code) for code in patient]
    people = pd.DataFrame({"diagnosis": np.where(patient, "ASD", "control")})
    return fbnapp.Study(scans, participants=people, tr=2.0, regions=REGIONS)


def test_a_study_shows_its_people_regions_and_scans(study, cohort):
    people, scans = cohort
    assert study.participants[["participant_id", "diagnosis"]].to_numpy().tolist() == people.iloc[:, :2].values.tolist()
    assert study.regions == REGIONS
    np.testing.assert_allclose(study.scans[7], scans[7], atol=1e-5)
    np.testing.assert_allclose(study.networks("pearson"), [np.corrcoef(scan.T) for scan in scans], atol=1e-5)


def test_every_default_model_gives_the_commands_numbers(study, by_command):
    results = fbnapp.analyse(study, label_column="diagnosis", positive_class="ASD", **QUICK)
    for table, numbers in {"metrics": ESTIMATES, "site_metrics": ["value"], "predictions": ["fold", "score"]}.items():
        written = read_tsv(by_command / f"{table}.tsv")
        assert getattr(results, table)["model"].tolist() == written["model"].tolist()
        np.testing.assert_allclose(getattr(results, table)[numbers], written[numbers], atol=1e-4)


def test_a_users_estimator_from_study_to_saved_results(study, by_command, tmp_path):
    mine = fbnapp.Model("mine", make_pipeline(StandardScaler(), LogisticRegression()), features="pearson")
    results = fbnapp.analyse(study, label_column="diagnosis", positive_class="ASD", models=["multiview", mine], **QUICK)

    written = read_tsv(by_command / "metrics.tsv").query("model == 'multiview'")
    np.testing.assert_allclose(results.metrics.query("model == 'multiview'")[ESTIMATES], written[ESTIMATES], atol=1e-4)
    for model in ("multiview", "mine"):
        predictions = results.predict(others(), model)
        assert (predictions["predicted"] == predictions["label"]).mean() >= 0.9

    folder = results.save(tmp_path / "group/mine")
    assert {path.name for path in folder.iterdir()} == {path.name for path in by_command.iterdir()} - {
        "comparisons.tsv"
    }
    assert "LogisticRegression" in (folder / "report.html").read_text(encoding="utf-8")
    again = fbnapp.load_results(folder)
    pd.testing.assert_frame_equal(again.predictions, results.predictions, atol=1e-4)
    pd.testing.assert_frame_equal(again.predict(others()), results.predict(others()))
    assert repr(again) == repr(results)


def test_an_estimator_gets_the_training_fold_alone(cohort):
    people, features = cohort[0].drop(columns="site"), np.random.default_rng(2).normal(size=(40, 5))
    study, mine = fbnapp.Study(cohort[1], people), fbnapp.Model("mine", LogisticRegression(), features)
    results = fbnapp.analyse(study, models=[mine], cv_repeats=1, n_permutations=0)
    fold, patient = results.predictions["fold"], people["diagnosis"] == "ASD"
    for test in (fold == number for number in fold.unique()):
        expected = LogisticRegression().fit(features[~test], patient[~test]).decision_function(features[test])
        np.testing.assert_allclose(results.predictions["score"][test], expected, atol=1e-4)


def test_results_print_as_the_command_does(folders, by_command):
    printed = command(*folders, "group", "--reports-only", reports=True).text
    assert repr(fbnapp.load_results(by_command)) in printed


def test_analyse_writes_nothing(study, folders, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = sorted(folders[1].rglob("*"))
    fbnapp.analyse(study, models=["multiview"], **QUICK)
    assert sorted(folders[1].rglob("*")) == before
    assert not list(tmp_path.iterdir())


def test_a_verdict_without_evidence_or_without_comparable_people(cohort):
    people, scans = cohort
    unrelated = people.assign(diagnosis=["ASD", "ASD", "control", "control"] * 10)
    assert fbnapp.analyse(fbnapp.Study(scans, unrelated), models=["multiview"], **QUICK).verdict == "no-evidence"
    by_site = people.assign(site=people["diagnosis"])
    assert fbnapp.analyse(fbnapp.Study(scans, by_site), models=["multiview"], **QUICK).verdict == "inseparable"


def test_other_results_are_replaced_only_when_asked(cohort, tmp_path):
    study = fbnapp.Study(cohort[1], cohort[0])
    first, second = (fbnapp.analyse(study, models=[name], **QUICK) for name in ("multiview", "pearson"))
    first.save(tmp_path / "a", report=False)
    with pytest.raises(fbnapp.InputError, match="overwrite"):
        second.save(tmp_path / "a", report=False)
    second.save(tmp_path / "a", report=False, overwrite=True)
    assert set(fbnapp.load_results(tmp_path / "a").metrics["model"]) == {"pearson"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label_colum": "diagnosis"}, "label_column"),
        ({"cv_folds": 1}, "cv.folds"),
        ({"models": ["multivew"]}, "multiview"),
        ({"models": [LogisticRegression()]}, "fbnapp.Model"),
        ({"atlases": ["Toy"]}, "fbnapp.load"),
    ],
)
def test_a_wrong_option_is_refused_with_the_way_out(cohort, options, message):
    with pytest.raises(UsageError, match=message):
        fbnapp.analyse(fbnapp.Study(cohort[1], cohort[0]), **options)


def test_training_people_cannot_be_predicted(study):
    results = fbnapp.analyse(study, models=["multiview"], **QUICK)
    with pytest.raises(fbnapp.InputError, match="these very scans"):
        results.predict(study)


def test_predictions_keep_the_order_of_the_rows(cohort):
    people, scans = cohort
    results = fbnapp.analyse(fbnapp.Study(scans[:20], people[["diagnosis"]][:20]), models=["multiview"], **QUICK)
    assert results.predictions.query("repeat == 1")["label"].tolist() == people["diagnosis"][:20].tolist()
    backwards = people[:19:-1]
    predictions = results.predict(fbnapp.Study(scans[:19:-1], backwards))
    assert predictions["participant_id"].tolist() == backwards["participant_id"].tolist()
    assert (predictions["predicted"].to_numpy() == backwards["diagnosis"].to_numpy()).mean() >= 0.9
