"""Every shortcut equals the plain refit, and nothing is learned from a test fold."""

from dataclasses import asdict, replace

import numpy as np
import pytest
from scipy.spatial.distance import jensenshannon, pdist, squareform
from scipy.stats import f_oneway, ttest_ind
from sklearn import linear_model
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectFpr
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from fbnapp.learning.adjustment import Adjustment
from fbnapp.learning.catalog import MODELS
from fbnapp.learning.combat import Combat
from fbnapp.learning.design import Design, Scheme
from fbnapp.learning.engine import Data, cross_validate
from fbnapp.learning.estimators import covariances
from fbnapp.learning.evaluation import draw_folds
from fbnapp.learning.jensen_shannon import JensenShannonFitter
from fbnapp.learning.learners import Context
from fbnapp.learning.ridge import RidgeFitter
from fbnapp.learning.screening import Screen
from fbnapp.learning.selection import SelectionLearner
from fbnapp.learning.tangent import TangentFitter
from fbnapp.learning.tuning import Stage, TunedFitter
from fbnapp.networks.recipes import Recipe
from fbnapp.networks.scans import ScanNetworks
from fbnapp.networks.settings import Networks
from tests.support import simulated_scan

TRAIN, TEST = np.arange(30), np.arange(30, 42)


def noise_study(classes=2, covariates=0, gaps=False, seed=0):
    rng = np.random.default_rng(seed)
    design = Design.of(np.arange(42) % classes, np.arange(42) // 3 % 2)
    features = rng.normal(size=(42, 80)) + (np.arange(80) < 8) * design.labels[:, None]
    if gaps:
        features[[1, 4, 35], 5:15] = np.nan
    return Data(features, rng.normal(size=(42, covariates)), design.sites), design


def selecting(data, *settings, **named):
    return SelectionLearner(*settings, **named).bind(data, Context())


def leaves(tree):
    return [leaf for value in tree.values() for leaf in leaves(value)] if isinstance(tree, dict) else [tree]


@pytest.mark.parametrize("standardise", [False, True])
def test_the_pipeline_is_scikit_learns(standardise):
    data, design = noise_study()
    steps = [SelectFpr(alpha=0.05), *[StandardScaler()] * standardise, SVC(kernel="linear", tol=1e-6)]
    expected = make_pipeline(*steps).fit(data.features[TRAIN], design.labels[TRAIN])
    found = selecting(data, "svm", 0.05, standardise).fit(design, TRAIN).scores(TEST)
    np.testing.assert_allclose(found[:, 0], expected.decision_function(data.features[TEST]), atol=0.01)


@pytest.mark.parametrize("classes", [2, 3])
def test_statistics_from_sums_equal_those_of_the_adjusted_features(classes):
    data, design = noise_study(classes, covariates=2, gaps=True)
    adjusted = Adjustment.fit(data.take(TRAIN))[1]
    groups = [adjusted[design.labels[TRAIN] == code] for code in range(classes)]
    expected = ttest_ind(*groups[::-1]) if classes == 2 else f_oneway(*groups)
    separation = Screen(data).separation(design.responses, TRAIN)
    np.testing.assert_allclose(separation.evidence(np.arange(80)).statistics, expected.statistic, atol=1e-8)
    assert separation.select(0.05).tolist() == np.flatnonzero(expected.pvalue < 0.05).tolist()
    assert separation.select(1e-300).tolist() == [expected.pvalue.argmin()]


def test_a_stored_forest_votes_like_scikit_learns():
    data, design = noise_study(3, covariates=1)
    centred = data.features - data.features[TRAIN].mean(axis=0)  # the covariate must play no part
    expected = RandomForestClassifier(random_state=0).fit(centred[TRAIN], design.labels[TRAIN])
    found = selecting(data, "forest").fit(design, TRAIN).scores(TEST)
    np.testing.assert_allclose(found + 1 / 3, expected.predict_proba(centred[TEST]), atol=1e-12)


def test_ridge_is_ridge_regression_on_adjusted_features():
    data, design = noise_study(covariates=2)
    data.nuisance[-1] = 50  # far outside the training range
    adjustment, features = Adjustment.fit(data.take(TRAIN))
    expected = linear_model.Ridge(1).fit(features, design.labels[TRAIN]).coef_ @ adjustment.apply(data.take(TEST)).T
    fit = RidgeFitter(data).fit(design, TRAIN)
    found = (fit.scores(TEST) + fit.predictor.threshold)[:, 0]
    np.testing.assert_allclose(found, expected, atol=1e-4)  # the slope penalty


@pytest.mark.parametrize("scheme", [Scheme("kfold", 5, 2), Scheme("loo"), Scheme("leave-site-out")], ids=str)
@pytest.mark.parametrize("classes", [2, 3])
def test_deleting_blocks_of_one_inverse_equals_refitting(scheme, classes):
    data, design = noise_study(classes, covariates=1, gaps=True)
    lone = np.arange(42) == 7
    data = replace(data, nuisance=np.column_stack([data.nuisance, lone, np.eye(2)[design.sites]]))
    folds = draw_folds(design, scheme, 0)
    expected = np.empty_like(cross_validate(RidgeFitter(data), design, folds).scores)
    for repeat, fold in {(repeat, fold) for (repeat, _), fold in np.ndenumerate(folds)}:
        test, train = np.flatnonzero(folds[repeat] == fold), np.flatnonzero(folds[repeat] != fold)
        model = RidgeFitter(data.take(train)).fit(design.subset(train), np.arange(len(train))).predictor
        expected[repeat, test] = model.decide(data.take(test))
    np.testing.assert_allclose(cross_validate(RidgeFitter(data), design, folds).scores, expected, atol=1e-7)
    np.testing.assert_allclose(RidgeFitter(data).ranking_scores(design, folds, pooled=True), expected, atol=1e-7)
    shift = (RidgeFitter(data).ranking_scores(design, folds, pooled=False) - expected)[0, folds[0] == 0]
    assert np.ptp(shift, axis=0).max() < 1e-7


def test_ridge_favours_neither_class_when_they_are_unequal():
    rng = np.random.default_rng(0)
    design = Design.of(np.arange(1200) % 8 == 0)
    features = (rng.normal(size=(1200, 100)) + 0.35 * design.labels[:, None]) / 10
    called = RidgeFitter(Data.of(features)).fit(design, np.arange(240)).scores(np.arange(240, 1200))[:, 0] > 0
    positive = design.labels[240:] == 1
    assert min(called[positive].mean(), 1 - called[~positive].mean()) > 0.88


def test_the_jensen_shannon_model_follows_the_definition():
    data, design = noise_study()
    shares = np.exp(data.features) / np.exp(data.features).sum(axis=1, keepdims=True)
    divergence = squareform(pdist(shares, jensenshannon)) ** 2
    kernel = np.exp(-divergence / np.median(squareform(divergence[:30, :30])))
    machine = SVC(kernel="precomputed", class_weight="balanced").fit(kernel[:30, :30], design.labels[TRAIN])
    fit = JensenShannonFitter(Data.of(shares)).fit(design, TRAIN)
    np.testing.assert_allclose(fit.scores(TEST)[:, 0], machine.decision_function(kernel[30:, :30]), atol=0.01)
    np.testing.assert_allclose(fit.predictor.decide(Data.of(shares[TEST])), fit.scores(TEST), atol=1e-9)


def test_combat_removes_shift_and_scale_and_leaves_an_unseen_site_alone():
    sites = np.repeat([0, 1], 200)
    features = np.random.default_rng(0).normal(size=(400, 50)) * (1 + 2 * sites[:, None]) + 5 * sites[:, None]
    combat = Combat.fit(features, sites)
    first, second = np.split(combat.apply(features, sites), 2)
    assert abs(first.mean() - second.mean()) < 0.05
    assert first.std() == pytest.approx(second.std(), rel=0.02)
    np.testing.assert_array_equal(combat.apply(features, np.full(400, -1)), features)


def test_tuning_picks_the_informative_features():
    data, design = noise_study()
    learners = {0: selecting(Data.of(data.features[:, 8:16])), 1: selecting(Data.of(data.features[:, :8])), 2: None}

    def build(candidates):
        return [learners[choices["which"]] for choices in candidates]

    assert TunedFitter([Stage("which", [2, 0, 1], build)], build).fit(design, TRAIN).choices == {"which": 1}


@pytest.mark.parametrize("variant", ["plain", "combat", "tuned"])
@pytest.mark.parametrize("name", ["multiview", "fusion", "coactivity", "pearson", "tangent", "coactivity-js"])
def test_a_test_folds_labels_and_data_cannot_influence_the_model(name, variant):
    def fitted(seed_of_test_fold):
        rngs = [np.random.default_rng([0 if row in TRAIN else seed_of_test_fold, row]) for row in range(42)]
        labels = np.array([row % 2 if row in TRAIN else rng.integers(2) for row, rng in enumerate(rngs)])
        scans = [simulated_scan(rng, coupling=label) for rng, label in zip(rngs, labels, strict=True)]
        for row in (3, 29 + seed_of_test_fold):
            scans[row][:, 2] = np.nan
        recipe = Recipe(MODELS[name].kinds, Networks(), regions=12)
        features = [recipe.compute(ScanNetworks([scan], 2)) for scan in scans]
        data = Data(np.array(features), np.array([rng.normal(size=2) for rng in rngs]), np.arange(42) // 2 % 2)
        plain = MODELS[name].learner.bind(data, Context(combat=variant == "combat"))

        def build(candidates):
            return [plain] * len(candidates)

        tuned = TunedFitter([Stage("p_threshold", [0.001, 0.05, 0.5], build)], build)
        fitter = tuned if variant == "tuned" else plain
        return leaves(asdict(fitter.fit(Design.of(labels, data.sites), TRAIN).predictor))

    for first, second in zip(fitted(1), fitted(2), strict=True):
        assert (first is None and second is None) or np.allclose(first, second, rtol=1e-7, atol=1e-9, equal_nan=True)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", ["pearson", "coactivity", "covariates", "cpm", "tangent"])
def test_one_fold_scores_many_labellings_as_refitting_does(name, classes):
    data, design = noise_study(classes, covariates=2, gaps=True)
    if name == "tangent":
        data = replace(data, features=simulated_covariances(design.labels))
    fitter, rng = MODELS[name].learner.bind(data, Context()), np.random.default_rng(0)
    scorer = fitter.scorer(TRAIN, TEST)
    for labelling in (design, design.shuffled(rng), design.shuffled(rng)):
        fit, found = fitter.fit(labelling, TRAIN), scorer(labelling)
        np.testing.assert_allclose(found.training, fit.scores(TRAIN), atol=0.005)
        np.testing.assert_allclose(found.test, fit.scores(TEST), atol=0.005)


@pytest.mark.parametrize("combat", [False, True])
@pytest.mark.parametrize("name", ["pearson", "coactivity"])
def test_several_thresholds_at_once_score_as_each_does_alone(name, combat):
    data, design = noise_study(2, covariates=2, gaps=True)
    fitter = MODELS[name].learner.bind(data, Context(combat))
    candidates = [{"p_threshold": value} for value in (0.2, 1e-9, 0.6)]
    for choices, scores in zip(candidates, fitter.scores_under(candidates, design, TRAIN, TEST), strict=True):
        np.testing.assert_allclose(scores, fitter.under(choices).fit(design, TRAIN).scores(TEST), atol=1e-3)


def simulated_covariances(labels, seed=0):
    rng = np.random.default_rng(seed)
    return covariances([simulated_scan(rng, 40, coupling=0.15 * label) for label in labels])


def test_folds_that_share_a_tangent_reference_agree_with_refits_and_learn_nothing_from_the_test_fold():
    design, folds = Design.of(np.arange(520) // 10 % 2), np.arange(520)[None] % 10
    features, train, test = simulated_covariances(design.labels), np.flatnonzero(folds), np.flatnonzero(folds == 0)
    fitter = TangentFitter(Data.of(features))
    shared, refitted = cross_validate(fitter, design, folds).scores[0, test], fitter.fit(design, train).scores(test)
    assert 0 < np.abs(shared - refitted).max() < 0.05 * refitted.std()

    features = features.copy()
    features[test[1:]] = simulated_covariances(np.ones(len(test) - 1) * 9, seed=1)
    assert cross_validate(TangentFitter(Data.of(features)), design, folds).scores[0, test[0]] == shared[0]


def test_ridge_abstains_where_a_covariate_is_the_label():
    data, design = noise_study()
    learner = RidgeFitter(replace(data, nuisance=design.labels[:, None] * 3.0))
    assert not learner.fit(design, TRAIN).scores(TEST).any()
    assert not learner.ranking_scores(design, np.arange(42)[None] % 5, pooled=False).any()


def test_tuning_keeps_the_defaults_where_a_class_has_one_training_person():
    data, design = noise_study()

    def build(candidates):
        return [selecting(data, p_threshold=choices["p"]) for choices in candidates]

    train = np.r_[0:20:2, 1]
    assert TunedFitter([Stage("p", [0.01, 0.5], build)], build).fit(design, train).choices == {"p": 0.01}
