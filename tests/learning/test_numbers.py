"""A number as the outcome: each piece against its definition."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import pearsonr
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_selection import SelectFpr, f_regression
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import mean_absolute_error
from sklearn.pipeline import make_pipeline

from fbnapp.learning.confounds import Confound
from fbnapp.learning.cpm import CpmLearner
from fbnapp.learning.design import Design, Scheme
from fbnapp.learning.engine import Data, cross_validate
from fbnapp.learning.evaluation import draw_folds, evaluate
from fbnapp.learning.learners import Context
from fbnapp.learning.residuals import Residuals
from fbnapp.learning.ridge import RidgeFitter
from fbnapp.learning.selection import SelectionLearner
from fbnapp.learning.targets import Number

RNG = np.random.default_rng(0)
VALUES = RNG.normal(100, 15, 80)
FEATURES = (
    RNG.normal(size=(80, 120)) + np.outer(VALUES / 15, np.arange(120) % 10 == 0) * RNG.choice([-1, 1], 120)
) / 10
DESIGN = Design.of(VALUES, np.arange(80) % 2, target=Number("iq"))
TRAIN, TEST = np.arange(60), np.arange(60, 80)


def bound(learner):
    return learner.bind(Data.of(FEATURES), Context())


@pytest.mark.parametrize(
    ("fitter", "estimator"),
    [
        (RidgeFitter(Data.of(FEATURES)), Ridge()),
        (bound(SelectionLearner("svm")), Ridge()),
        (bound(SelectionLearner("svm", 0.05)), make_pipeline(SelectFpr(f_regression, alpha=0.05), Ridge())),
        (bound(SelectionLearner("forest")), RandomForestRegressor(max_features="sqrt", random_state=0)),
    ],
)
def test_the_regressions_are_scikit_learns(fitter, estimator):
    expected = estimator.fit(FEATURES[TRAIN], VALUES[TRAIN]).predict(FEATURES[TEST])
    found = fitter.fit(DESIGN, TRAIN).scores(TEST)[:, 0] + VALUES[TRAIN].mean()
    np.testing.assert_allclose(found, expected, atol=2 if isinstance(estimator, RandomForestRegressor) else 1e-6)


def test_cpm_is_a_line_through_the_signed_sum_of_the_edges_that_correlate():
    r, p = np.transpose([pearsonr(column, VALUES[TRAIN]) for column in FEATURES[TRAIN].T])
    strength = FEATURES @ (np.sign(r) * (p < 0.01))[:, None]
    expected = LinearRegression().fit(strength[TRAIN], VALUES[TRAIN]).predict(strength[TEST])
    fit = bound(CpmLearner()).fit(DESIGN, TRAIN)
    np.testing.assert_allclose(fit.scores(TEST)[:, 0] + VALUES[TRAIN].mean(), expected)
    np.testing.assert_array_equal(fit.evidence().highest, r[p < 0.01] > 0)


@pytest.mark.parametrize(("factor", "origin"), [(1e-6, 0), (1e6, 1e12)])
@pytest.mark.parametrize("fitter", [RidgeFitter(Data.of(FEATURES, FEATURES[:, 1:2])), bound(CpmLearner())])
def test_the_numbers_unit_and_origin_change_nothing(fitter, factor, origin):
    folds = draw_folds(DESIGN, Scheme("kfold", 4, 1), 0)
    before = cross_validate(fitter, DESIGN, folds, calibrate=True).calibrated.expected
    other = replace(DESIGN, labels=factor * VALUES + origin)
    after = cross_validate(fitter, other, folds, calibrate=True).calibrated.expected
    np.testing.assert_allclose((after - origin) / factor, before, rtol=1e-6)


@pytest.mark.parametrize("fitter", [RidgeFitter(Data.of(FEATURES)), bound(CpmLearner())])
def test_a_test_folds_numbers_affect_no_prediction(fitter):
    folds = np.where(np.arange(80) < 60, 0, 1)[None]
    changed = replace(DESIGN, labels=np.r_[VALUES[:60], -1e4 * VALUES[60:]])
    before, after = (cross_validate(fitter, own, folds, calibrate=True).calibrated for own in (DESIGN, changed))
    np.testing.assert_allclose(before.expected[:, 60:], after.expected[:, 60:], rtol=1e-9)


def test_the_metrics_follow_their_definitions_and_the_quick_scores_the_refit():
    fitter, scheme = RidgeFitter(Data.of(FEATURES)), Scheme("kfold", 4, 1)
    found = evaluate(fitter, DESIGN, scheme)
    scores, calibrated = found.out_of_fold.scores, found.out_of_fold.calibrated
    np.testing.assert_allclose(fitter.ranking_scores(DESIGN, found.folds, True), scores, atol=1e-8)

    table = pd.DataFrame({"y": VALUES, "score": scores.ravel(), "fold": found.folds[0], "site": DESIGN.sites})
    assert table.groupby("fold")["y"].mean().std() < 2
    for metric, cells in {"r": ["fold"], "r_within_site": ["fold", "site"]}.items():
        centred = table[["y", "score"]] - table.groupby(cells)[["y", "score"]].transform("mean")
        assert found.metrics[metric].value == pytest.approx(centred["y"].corr(centred["score"]))
    blind = np.array([VALUES[table["fold"] != fold].mean() for fold in table["fold"]])
    errors = DESIGN.target.calibrated_metrics(calibrated, scores, VALUES)
    assert errors["mae"].value == pytest.approx(mean_absolute_error(VALUES, blind + table["score"]))
    assert errors["r2"].value == pytest.approx(
        1 - np.sum((VALUES - blind - table["score"]) ** 2) / np.sum((VALUES - blind) ** 2)
    )


def test_the_adjusted_correlation_is_the_partial_one():
    confound = (FEATURES[:, :1] > np.median(FEATURES[:, 0])).astype(float)
    scores = FEATURES[:, 10] + confound[:, 0]
    others = np.column_stack([DESIGN.sites, confound, confound[:, 0] * DESIGN.sites])  # each large site has its slope
    left = [own - LinearRegression().fit(others, own).predict(others) for own in (scores, VALUES)]
    found = Residuals(DESIGN, [Confound("c", confound)]).estimate(scores[None, :, None])
    assert found.value == pytest.approx(pearsonr(*left)[0])
