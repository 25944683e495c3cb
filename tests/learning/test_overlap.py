"""The adjusted AUC and its test, against their definitions."""

from itertools import product

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

from fbnapp.learning.confounds import Confound
from fbnapp.learning.design import Design
from fbnapp.learning.left_out import score_matrix
from fbnapp.learning.metrics import all_metrics
from fbnapp.learning.overlap import Overlap, weighted_auc
from fbnapp.learning.propensity import conditional_permutations


def test_the_weighted_auc_is_scikit_learns_in_each_stratum():
    rng = np.random.default_rng(0)
    scores, member, weights, strata = rng.integers(0, 9, 60), rng.random(60) < 0.4, rng.random(60), np.arange(60) % 3
    aucs, sizes = [], []
    for rows in (strata == stratum for stratum in range(3)):
        aucs.append(roc_auc_score(member[rows], scores[rows], sample_weight=weights[rows]))
        sizes.append(weights[rows & member].sum() * weights[rows & ~member].sum() / weights[rows].sum())
    assert weighted_auc(scores, member, weights, strata).value == pytest.approx(np.average(aucs, weights=sizes))


def test_the_weights_make_the_classes_alike():
    rng = np.random.default_rng(0)
    age = rng.normal(size=400)
    labels = rng.random(400) < expit(1.5 * age)
    overlap = Overlap(Design.of(labels), [Confound("age", age[:, None])])
    weights = np.abs(labels - overlap.chances[:, 1])
    young, old = (np.average(age[side], weights=weights[side]) for side in (~labels, labels))
    assert old == pytest.approx(young, abs=0.01)
    assert roc_auc_score(labels, age) > 0.75
    assert overlap.estimate(age[None, :, None]).value == pytest.approx(0.5, abs=0.01)


def test_the_score_matrix_equals_refitting_without_each_family():
    rng = np.random.default_rng(0)
    features, basis = rng.normal(size=(30, 50)) / 7, np.column_stack([np.ones(30), rng.normal(size=(30, 2))])
    labels, families = np.arange(30) % 2, rng.integers(0, 18, 30)
    scores = score_matrix(features @ features.T + np.eye(30), basis, Design.of(labels, families=families)) @ labels
    for test in (families == family for family in np.unique(families)):
        residuals = features - basis @ np.linalg.lstsq(basis[~test], features[~test])[0]
        expected = Ridge(alpha=1, fit_intercept=False).fit(residuals[~test], labels[~test]).predict(residuals[test])
        np.testing.assert_allclose(scores[test], expected, atol=1e-4)


def test_permutations_come_as_often_as_the_propensities_say():
    chances = np.array([0.9, 0.6, 0.3, 0.2, 0.5])
    log_chances = np.log(np.column_stack([1 - chances, chances]))
    drawn = conditional_permutations(Design.of([0, 0, 1, 1, 0]), log_chances, 20_000, np.random.default_rng(0))
    labellings = np.array([labels for labels in product((0, 1), repeat=5) if sum(labels) == 2])
    odds = np.exp(log_chances[np.arange(5), labellings].sum(axis=1))
    np.testing.assert_allclose(drawn.mean(axis=1), odds @ labellings / odds.sum(), atol=0.015)


def test_permutations_keep_families_whole_and_within_their_stratum():
    families = np.r_[np.arange(20).repeat(2), 20 + np.arange(20)]
    design = Design.of(families % 3, sites=families % 2, families=families)
    drawn = conditional_permutations(design, np.zeros((60, 3)), 50, np.random.default_rng(0))
    assert (drawn[:40:2] == drawn[1:40:2]).all()
    assert (drawn != design.labels[:, None]).mean() > 0.5
    for site in (design.sites == 0, design.sites == 1):
        assert (np.sort(drawn[site], axis=0) == np.sort(design.labels[site])[:, None]).all()


@pytest.mark.parametrize("classes", [2, 3])
def test_a_guess_from_the_site_has_a_balanced_accuracy_of_chance_within_sites(classes):
    rng = np.random.default_rng(0)
    sites = rng.integers(0, classes, 300)
    design = Design.of(np.where(rng.random(300) < 0.6, sites, rng.integers(0, classes, 300)), sites)
    scores = np.eye(classes)[sites][None, :, int(classes == 2) :] - 0.5
    metrics = all_metrics(scores, design, np.zeros((1, 300), int), pooled=True)
    assert metrics["balanced_accuracy"].value > 0.7
    assert metrics["balanced_accuracy_within_site"].value == pytest.approx(1 / classes)


def test_a_label_that_twins_share_counts_once():
    chances = np.repeat([0.8, 0.4], 2)
    design = Design.of([1, 1, 0, 0], families=[0, 0, 1, 1])
    drawn = conditional_permutations(design, np.log(np.c_[1 - chances, chances]), 20_000, np.random.default_rng(0))
    assert drawn[0].mean() == pytest.approx(0.8 * 0.6 / (0.8 * 0.6 + 0.2 * 0.4), abs=0.01)
