"""Probabilities, thresholds and the learning curve."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss

from fbnapp.learning.calibration import Calibration, by_fifths, probability_metrics
from fbnapp.learning.curve import scores_by_training_size
from fbnapp.learning.design import Design, Scheme
from fbnapp.learning.engine import Data, Fitter, cross_validate, splits_of
from fbnapp.learning.evaluation import draw_folds
from fbnapp.learning.learners import Context
from fbnapp.learning.ridge import RidgeFitter
from fbnapp.learning.selection import SelectionLearner
from fbnapp.learning.tuning import Stage, TunedFitter


def simulated(people=60, classes=2, effect=1.0, family_size=1, seed=0):
    rng = np.random.default_rng(seed)
    families = np.arange(people) // family_size
    labels = rng.permutation(np.arange(families.max() + 1) % classes)[families]
    features = rng.normal(size=(people, 40)) + effect * (np.arange(40) == labels[:, None])
    return Data.of(features / np.sqrt(40), rng.normal(size=(people, 1))), Design.of(labels, families=families)


def svm(data):
    return SelectionLearner("svm", 0.2).bind(data, Context())


def tuned_svm(data):
    def build(candidates):
        return [svm(data)] * len(candidates)

    return TunedFitter([Stage("p_threshold", [0.05, 0.5], build)], build)


def test_for_two_classes_it_is_logistic_regression_on_the_standardised_score():
    rng = np.random.default_rng(0)
    labels = (rng.random(80) < 0.3).astype(int)
    scores = 5 + 0.01 * (rng.normal(size=(80, 1)) + labels[:, None])
    standard = (scores - scores.mean()) / scores.std()
    expected = LogisticRegression(tol=1e-10).fit(standard, labels).predict_proba(standard)
    calibration = Calibration.fit(scores, labels)
    np.testing.assert_allclose(calibration.probabilities(scores), expected, atol=1e-5)
    found = probability_metrics(calibration.apply(scores), scores[None], labels)
    assert found["brier"].value == pytest.approx(brier_score_loss(labels, expected[:, 1]), abs=1e-5)


@pytest.mark.parametrize("direction", [0, -1])
def test_scores_that_know_nothing_or_point_the_wrong_way_give_the_base_rate(direction):
    labels = (np.arange(40) < 10).astype(int)
    probabilities = Calibration.fit(direction * labels[:, None] * 1.0, labels).probabilities(np.array([[-3.0], [3.0]]))
    np.testing.assert_allclose(probabilities[:, 1], 0.25, atol=1e-5)


@pytest.mark.parametrize(("classes", "family_size"), [(2, 1), (2, 3), (3, 2)])
def test_the_ridge_shortcut_equals_leaving_each_training_family_out(classes, family_size):
    data, design = simulated(classes=classes, family_size=family_size)
    data = Data.of(data.features, (data.nuisance > 0).astype(float))
    train = np.arange(12, 59)
    fit = RidgeFitter(data).fit(design, train)
    for family in np.unique(design.families[train]):
        own = design.families[train] == family
        others = RidgeFitter(data.take(train[~own])).fit(design.subset(train[~own]), np.arange((~own).sum())).predictor
        expected = others.decide(data.take(train[own])) + others.threshold - fit.predictor.threshold
        np.testing.assert_allclose(fit.inner_scores()[own], expected, atol=1e-7)


@pytest.mark.parametrize("make", [RidgeFitter, svm, tuned_svm])
@pytest.mark.parametrize("classes", [2, 3])
def test_a_test_folds_labels_affect_no_probability_and_no_threshold(make, classes):
    data, design = simulated(classes=classes)
    folds = draw_folds(design, Scheme("kfold", 3, 1), seed=0)
    tested = folds[0] == 0
    changed = Design.of(np.where(tested, (design.labels + 1) % classes, design.labels))
    before, after = (cross_validate(make(data), own, folds, calibrate=True).calibrated for own in (design, changed))
    np.testing.assert_array_equal(before.expected[:, tested], after.expected[:, tested])
    np.testing.assert_array_equal(before.reference[:, tested], after.reference[:, tested])
    assert not np.allclose(before.expected[:, ~tested], after.expected[:, ~tested])


@pytest.mark.parametrize("make", [RidgeFitter, svm])
def test_probabilities_come_true_and_the_threshold_spares_nine_controls_in_ten(make):
    data, design = simulated(1000, effect=1.2)
    scored = cross_validate(make(data), design, draw_folds(design, Scheme("kfold", 3, 1), 0), calibrate=True)
    said, observed = by_fifths(scored.calibrated.expected.ravel(), design.labels == 1)
    assert np.ptp(said) > 0.7
    assert np.abs(said - observed).mean() < 0.04
    assert probability_metrics(scored.calibrated, scored.scores, design.labels)[
        "specificity_reached"
    ].value == pytest.approx(0.9, abs=0.03)


def test_twins_do_not_make_the_model_sure():
    twins = np.repeat(np.arange(100), 2)
    design = Design.of(twins % 2, families=twins)
    features = np.random.default_rng(0).normal(size=(100, 500))[twins] / np.sqrt(500)
    scored = cross_validate(RidgeFitter(Data.of(features)), design, draw_folds(design, Scheme(), 0), calibrate=True)
    assert np.abs(scored.calibrated.expected - 0.5).mean() < 0.08


def test_the_learning_curve_trains_on_whole_families_of_each_training_fold():
    data, design = simulated(160, family_size=2)
    folds, ridge, seen = draw_folds(design, Scheme("kfold", 5, 1), 0), RidgeFitter(data), []

    class Watched(Fitter):
        def fit(self, design, train):
            seen.append(train)
            return ridge.fit(design, train)

    refitted, quick = (scores_by_training_size(fitter, design, folds, seed=0) for fitter in (Watched(), ridge))
    assert list(quick) == [16, 32, 64]
    for size in quick:
        np.testing.assert_allclose(quick[size], refitted[size], atol=1e-7)
    for train, split in zip(seen, splits_of(folds) * 3, strict=True):
        assert set(train) < set(split.train)
        assert set(np.bincount(design.families[train])) == {0, 2}
        assert design.labels[train].mean() == 0.5
