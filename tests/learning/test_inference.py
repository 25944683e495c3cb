from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics as reference

from benchmarks.calibration import simulated_trial
from fbnapp.learning.design import Design, Scheme
from fbnapp.learning.engine import Data, cross_validate
from fbnapp.learning.evaluation import draw_folds, evaluate
from fbnapp.learning.learners import Context
from fbnapp.learning.metrics import Estimate, all_metrics
from fbnapp.learning.permutation import null_statistics, p_values, permutation_test
from fbnapp.learning.ridge import RidgeFitter
from fbnapp.learning.ridge_learner import RidgeLearner
from fbnapp.learning.selection import SelectionLearner
from fbnapp.learning.tuning import Stage, TunedFitter
from fbnapp.learning.uncertainty import difference, interval

RNG = np.random.default_rng(0)
DESIGN = Design.of(np.arange(90) % 3 == 0, np.arange(90) // 45)
FOLDS = draw_folds(DESIGN, Scheme("kfold", 5, 2), 0)
SCORES = (RNG.normal(size=(2, 90, 1)) + DESIGN.labels[:, None] - 0.5).round(1)  # with ties


def test_metrics_are_scikit_learns():
    y, found = DESIGN.labels, all_metrics(SCORES, DESIGN, FOLDS, pooled=False)
    pooled = {
        "accuracy": reference.accuracy_score,
        "balanced_accuracy": reference.balanced_accuracy_score,
        "sensitivity": reference.recall_score,
        "ppv": reference.precision_score,
        "specificity": lambda *both: reference.recall_score(*both, pos_label=0),
        "npv": lambda *both: reference.precision_score(*both, pos_label=0),
    }
    for name, function in pooled.items():
        assert found[name].value == pytest.approx(np.mean([function(y, row[:, 0] > 0) for row in SCORES]))
    tests = [(SCORES[repeat, :, 0], FOLDS[repeat] == fold) for repeat in range(2) for fold in range(5)]
    assert found["auc"].value == pytest.approx(np.mean([reference.roc_auc_score(y[t], s[t]) for s, t in tests]))
    same_site = [
        [
            (np.sign(s[i] - s[j]) + 1) / 2
            for i in np.flatnonzero(t & (y == 1))
            for j in np.flatnonzero(t & (y == 0))
            if i // 45 == j // 45
        ]
        for s, t in tests
    ]
    assert found["auc_within_site"].value == pytest.approx(np.mean([np.mean(pairs) for pairs in same_site]))


def test_more_classes_give_macro_averages():
    design = Design.of(np.arange(90) % 4 % 3)
    scores = np.random.default_rng(1).dirichlet([1, 1, 1], 90)
    found = all_metrics(scores[None], design, np.arange(90)[None], pooled=True)
    predicted = scores.argmax(axis=1)
    assert found["auc"].value == pytest.approx(reference.roc_auc_score(design.labels, scores, multi_class="ovr"))
    assert found["accuracy"].value == pytest.approx(reference.accuracy_score(design.labels, predicted))
    assert found["balanced_accuracy"].value == pytest.approx(
        reference.balanced_accuracy_score(design.labels, predicted)
    )
    assert found["ppv"].value == pytest.approx(reference.precision_score(design.labels, predicted, average="macro"))


def test_sites_too_small_for_a_pair_in_a_fold_still_get_an_auc():
    design = Design.of(np.arange(40) % 2, np.arange(40) // 2)
    folds = np.arange(40)[None] % 10
    assert all_metrics(design.labels[None, :, None] - 0.5, design, folds, False)["auc_within_site"].value == 1


def test_the_influences_give_delongs_variance():
    positive, scores = DESIGN.labels == 1, SCORES[0, :, 0]
    won = (np.sign(scores[positive, None] - scores[~positive]) + 1) / 2
    expected = won.mean(axis=1).var() / positive.sum() + won.mean(axis=0).var() / (~positive).sum()
    influence = all_metrics(SCORES[:1], DESIGN, FOLDS[:1], pooled=True)["auc"].influence
    assert influence @ influence == pytest.approx(expected)


def test_copies_of_people_in_one_family_do_not_narrow_the_interval():
    def width(design, scores):
        return np.ptp(interval(all_metrics(scores, design, scores[..., 0].astype(int), pooled=True)["auc"], design))

    twins = Design.of(np.tile(DESIGN.labels, 2), families=np.tile(np.arange(90), 2))
    assert width(twins, np.tile(SCORES, (1, 2, 1))) == pytest.approx(width(DESIGN, SCORES))


def test_a_perfect_result_still_has_an_interval():
    low, high = interval(Estimate(1.0, np.zeros(90)), DESIGN)
    assert 0.7 < low < 0.9
    assert high == 1


def test_comparisons_are_paired():
    def auc(scores):
        return all_metrics(scores, DESIGN, FOLDS, pooled=True)["auc"]

    found = difference(auc(SCORES + 0.3 * DESIGN.labels[:, None]), auc(SCORES), DESIGN)
    assert found.low > 0
    assert found.p_value < 0.01
    assert found.high - found.low < np.ptp(interval(auc(SCORES), DESIGN)) / 2


def test_p_values_count_the_null_and_correct_for_the_number_of_models():
    null = np.random.default_rng(0).normal(size=(999, 5))
    alone = p_values(np.array([1.5]), null[:, :1])[0]
    assert alone == (1 + np.sum(null[:, 0] >= 1.5)) / 1000
    assert p_values(np.full(5, 1.5), null)[0] == pytest.approx(1 - (1 - alone) ** 5, abs=0.06)


@pytest.mark.parametrize("kind", ["kfold", "loo"])
@pytest.mark.parametrize(
    "learner", [RidgeLearner(), SelectionLearner("svm", 0.05, standardise=True)], ids=["ridge", "svm"]
)
def test_shuffled_labels_score_at_chance(learner, kind):
    rng, design = np.random.default_rng(0), Design.of(np.arange(40) % 2)
    data = Data.of((rng.normal(size=(40, 300)) + 0.5 * design.labels[:, None]) / 17)
    found = evaluate(learner.bind(data, Context()), design, Scheme(kind, 5, 1), permutations=39)
    assert found.p_value("auc_within_site") == 1 / 40
    assert found.permuted.null.mean() == pytest.approx(0.5, abs=0.07)


def test_the_test_on_fixed_folds_is_calibrated_where_labels_follow_site():
    def p_value(seed):
        rng, sites = np.random.default_rng(seed), np.arange(24) % 2
        design = Design.of(rng.random(24) < 0.25 + 0.5 * sites, sites)
        fitter = SelectionLearner("svm", 0.2).bind(Data.of(rng.normal(size=(24, 20)) + sites[:, None]), Context())
        null, observed = permutation_test(fitter, design, Scheme("kfold", 3), 9, seed)
        return p_values(observed[:1], null[:, :1])[0]

    found = np.array([p_value(seed) for seed in range(300)])
    assert 0.04 <= np.mean(found <= 0.1) <= 0.14
    assert 0.4 <= np.mean(found <= 0.5) <= 0.57


@pytest.mark.parametrize("seed", range(3))
def test_the_test_on_fixed_folds_finds_a_plain_effect_in_a_small_study(seed):
    labels = np.arange(16) % 2
    features = np.random.default_rng(seed).normal(size=(16, 20)) + 3 * labels[:, None]
    fitter = SelectionLearner("svm", 0.05).bind(Data.of(features), Context())
    null, observed = permutation_test(fitter, Design.of(labels), Scheme(), 99, seed)
    assert p_values(observed[:1], null[:, :1])[0] <= 0.02


def test_on_fixed_folds_shuffled_labels_score_a_half():
    """Weak features leave an SVM little but its intercept, which points away from the test fold's classes."""
    features = 0.15 * np.random.default_rng(0).normal(size=(30, 66))
    fitter = SelectionLearner("svm", 0.01).bind(Data.of(features), Context())
    null = permutation_test(fitter, Design.of(np.arange(30) % 2), Scheme(), 199, 0).null
    assert null.mean() == pytest.approx(0.5, abs=0.06)


def test_on_fixed_folds_shuffled_labels_score_a_half_where_a_model_learns_the_site():
    """Leaving a patient out makes their site look like one of controls."""
    sites, rng = np.arange(80) // 20, np.random.default_rng(0)
    design = Design.of(np.arange(80) % 20 < np.where(sites % 2, 15, 5), sites)
    features = np.column_stack([3 * np.eye(4)[sites], rng.normal(size=80)])
    fitter = SelectionLearner("logistic").bind(Data.of(features), Context())
    _, within_site = permutation_test(fitter, design, Scheme(), 99, 0).null.mean(axis=0)
    assert within_site == pytest.approx(0.5, abs=0.06)


def test_a_tuned_model_is_tested_at_its_defaults_and_a_rare_class_does_not_stop_that():
    rng, design = np.random.default_rng(0), Design.of(np.arange(12) < 2)
    plain = SelectionLearner("svm", 0.2).bind(Data.of(rng.normal(size=(12, 20))), Context())

    def build(candidates):
        return [plain] * len(candidates)

    tuned = TunedFitter([Stage("p_threshold", [0.2, 0.9], build)], build)
    expected, found = (permutation_test(fitter, design, Scheme("kfold", 2), 30, 0) for fitter in (plain, tuned))
    np.testing.assert_equal(found, expected)
    assert np.isfinite(found.null).all()


def test_p_values_and_intervals_are_calibrated():
    nulls = [simulated_trial(seed, effect=False, permutations=39, scheme=Scheme("kfold", 5, 1)) for seed in range(150)]
    effects = [simulated_trial(seed, effect=True, permutations=0) for seed in range(60)]
    assert 0.01 <= np.mean([trial.p_value <= 0.05 for trial in nulls]) <= 0.1
    assert np.mean([trial.covered for trial in nulls]) >= 0.9
    assert np.mean([trial.covered for trial in effects]) >= 0.9


def test_with_one_class_there_is_no_balanced_accuracy():
    design = replace(Design.of(np.zeros(90, int)), labels=np.ones(90, int))
    found = all_metrics(np.ones((1, 90, 1)), design, np.zeros((1, 90), int), pooled=True)
    assert found["sensitivity"].value == 1
    assert np.isnan(found["balanced_accuracy"].value)


def test_with_tiny_sites_the_null_is_what_validation_gives_for_shuffled_labels():
    design = Design.of(np.arange(40) % 2, np.arange(40) // 2)
    learner, scheme = RidgeFitter(Data.of(np.random.default_rng(0).normal(size=(40, 50)) / 7)), Scheme("kfold", 7, 1)
    for number, found in enumerate(null_statistics(learner, design, scheme, 10)):
        rng = np.random.default_rng([0, 1, number])
        shuffled = design.shuffled(rng)
        folds = scheme.draw(shuffled, rng)
        expected = all_metrics(cross_validate(learner, shuffled, folds).scores, shuffled, folds, pooled=False)
        assert found.tolist() == pytest.approx([expected["auc"].value, expected["auc_within_site"].value])
