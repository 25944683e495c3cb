"""Arrays, data frames and estimators as people really bring them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import SVC

import fbnapp
from fbnapp.errors import UsageError

QUICK = {"cv_folds": 4, "cv_repeats": 1, "n_permutations": 0, "nprocs": 1}
NAMES = list("ABCDEFGHIJKL")


@pytest.fixture
def study(cohort):
    return fbnapp.Study(cohort[1], cohort[0], tr=2)


def scores(study, learner, features, **options):
    return fbnapp.analyse(study, models=[fbnapp.Model("m", learner, features)], **QUICK, **options).predictions["score"]


def test_a_data_frame_of_features_is_matched_by_id(study):
    values = np.random.default_rng(0).normal(size=(40, 3))
    frame = (
        pd.DataFrame(values).assign(participant_id=study.participants["participant_id"]).sample(frac=1, random_state=0)
    )
    numbered = frame.assign(participant_id=frame["participant_id"].str[4:].astype(int))
    for features in (frame, frame.set_index("participant_id"), numbered):
        np.testing.assert_array_equal(scores(study, "ridge", features), scores(study, "ridge", values))
    with pytest.raises(UsageError, match="sub-40"):
        scores(study, "ridge", frame.drop(columns="participant_id"))


def test_ridge_fills_a_gap_with_the_training_mean(study):
    values = 100 + np.random.default_rng(0).normal(size=(40, 3))
    values[7, 1] = np.nan
    results = fbnapp.analyse(study, models=[fbnapp.Model("m", "ridge", values)], harmonize="none", **QUICK).predictions
    test = (results["fold"] == results["fold"][7]).to_numpy()
    values[7, 1] = values[~test, 1].mean()
    expected = Ridge(alpha=1).fit(values[~test], (results["label"] == "ASD")[~test]).predict(values[test])
    assert np.ptp(results["score"][test] - expected) < 1e-2  # the thresholds differ


def test_a_saved_ridge_on_other_features_gives_the_same_scores(cohort, tmp_path):
    people, scans = cohort[0], np.array(cohort[1])
    scans[35, :, 3] = np.nan
    results = fbnapp.analyse(fbnapp.Study(scans[:30], people[:30]), models=[fbnapp.Model("m", "ridge")], **QUICK)
    again, others = fbnapp.load_results(results.save(tmp_path, report=False)), fbnapp.Study(scans[30:], people[30:])
    pd.testing.assert_frame_equal(again.predict(others), results.predict(others))


def test_ridge_on_the_primary_features_is_the_primary_model(cohort):
    people, scans = cohort[0], np.array(cohort[1])
    scans[3, :, 3] = np.nan
    study = fbnapp.Study(scans, people, tr=2)
    primary = fbnapp.analyse(study, models=["multiview"], **QUICK).predictions["score"]
    np.testing.assert_array_equal(scores(study, "ridge", "multiview"), primary)


def test_scans_are_matched_by_their_headings(cohort, study):
    frames = [pd.DataFrame(scan, columns=NAMES) for scan in cohort[1]]
    frames[9] = frames[9][NAMES[::-1]]
    for regions in (None, [name.lower() for name in NAMES]):
        np.testing.assert_allclose(fbnapp.Study(frames, regions=regions).networks(), study.networks(), atol=1e-6)
    frames[9] = frames[9].rename(columns={"E": "e"})
    with pytest.raises(fbnapp.InputError, match="sub-09 has other columns"):
        fbnapp.Study(frames)


def test_a_series_of_trs_is_matched_by_its_index(cohort):
    trs = pd.Series(np.linspace(1, 3, 40))
    results = fbnapp.analyse(fbnapp.Study(cohort[1], cohort[0], tr=trs[::-1]), models=["pearson"], **QUICK)
    np.testing.assert_allclose(results.participants["tr"], trs)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda people, scans: fbnapp.Study([np.corrcoef(scan.T) for scan in scans]), "symmetric"),
        (lambda people, scans: fbnapp.Study(scans, "participants.tsv"), "data frame"),
        (lambda people, scans: fbnapp.Study(scans, regions=["n/a", *NAMES[1:]]), "n/a"),
        (lambda people, scans: fbnapp.Study(scans[:2], people.loc[[0, 0], ["age"]]), "reset_index"),
        (lambda people, scans: fbnapp.Model("m", Ridge().fit), "classifier"),
        (lambda people, scans: fbnapp.Model("m", LogisticRegression), "classifier"),
        (lambda people, scans: fbnapp.Model("m", "svm", fbnapp.Edges), "instance"),
        (lambda people, scans: fbnapp.Model("m", "svm", []), "name of a kind"),
        (lambda people, scans: fbnapp.load_results("nowhere"), "no such folder"),
    ],
)
def test_a_slip_is_refused_with_its_cause(cohort, make, message):
    with pytest.raises(fbnapp.InputError, match=message):
        make(*cohort)


def test_scores_of_pairs_of_classes_are_not_taken_for_scores_of_classes(cohort):
    codes = np.arange(40) % 3
    study = fbnapp.Study(cohort[1], pd.DataFrame({"diagnosis": np.array(["a", "b", "c"])[codes]}))
    model = fbnapp.Model("m", SVC(kernel="linear", decision_function_shape="ovo"), 5 * np.eye(3)[codes])
    assert fbnapp.analyse(study, models=[model], **QUICK).metrics.query("metric == 'auc'")["value"].item() == 1


def test_the_classifier_option_leaves_a_users_choice_alone(study):
    np.testing.assert_array_equal(
        scores(study, "logistic", "pearson", classifier="forest"), scores(study, "logistic", "pearson")
    )


def test_applying_results_keeps_their_label_column_and_their_positive_class(cohort):
    people, scans = cohort[0].rename(columns={"diagnosis": "status"}), cohort[1]
    training, others = fbnapp.Study(scans[:24], people[:24]), fbnapp.Study(scans[24:], people[24:])
    results = fbnapp.analyse(training, label_column="status", models=["multiview"], **QUICK)
    assert fbnapp.analyse(others, apply_model=results).metrics.query("metric == 'auc'")["value"].item() > 0.9
    with pytest.raises(fbnapp.InputError, match="trained with ASD as the positive class"):
        fbnapp.analyse(others, apply_model=results, positive_class="control")


def test_someone_who_cannot_be_scored_keeps_their_row(cohort, caplog):
    people, scans = cohort
    results = fbnapp.analyse(fbnapp.Study(scans[:24], people[:24]), models=["multiview"], covariates=["age"], **QUICK)
    predictions = results.predict(fbnapp.Study(scans[24:], people[24:].assign(age=[np.nan, *people["age"][25:]])))
    assert predictions["score"].isna().tolist() == [True] + [False] * 15
    assert "No score for sub-25: no value for the covariate 'age'" in caplog.text


def test_what_was_chosen_on_loading_holds(folders):
    study = fbnapp.load(folders[1], label_column="site", participant_label=[f"{n}" for n in range(11, 31)])
    results = fbnapp.analyse(study, models=["multiview"], positive_class="B", **QUICK)
    assert results.facts.classes == ["A", "B"]
    assert set(results.participants["reason"].dropna()) == {"not selected by --participant-label"}


def test_changing_a_table_does_not_change_what_is_saved(study, tmp_path):
    results = fbnapp.analyse(study, models=["multiview"], **QUICK)
    metrics = results.metrics
    metrics["remark"] = "good"
    assert "remark" not in fbnapp.load_results(results.save(tmp_path, report=False)).metrics
