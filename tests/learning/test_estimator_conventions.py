import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.utils import estimator_checks

from fbnapp import networks
from fbnapp.learning.estimators import MultiviewClassifier, TangentEmbedding
from fbnapp.networks import transformers as t

SCANS = np.random.default_rng(0).normal(size=(12, 40, 8))
LABELS = np.arange(12) % 2
FRAMES = [pd.DataFrame(scan, columns=list("abcdefgh")) for scan in SCANS]
TRANSFORMERS = [
    t.PearsonNetwork(),
    t.HighOrderNetwork(),
    t.MutualInformationNetwork(),
    t.SparseNetwork(),
    t.FusedNetwork(alpha=0.01),
    t.Coactivity(),
    t.MultiviewFeatures(),
    TangentEmbedding(),
]


def changed(place, value):
    scans = SCANS.copy()
    scans[place] = value
    return scans


@pytest.mark.parametrize("estimator", [*TRANSFORMERS, MultiviewClassifier()], ids=repr)
def test_parameters_follow_scikit_learns_rules(estimator):
    estimator_checks.check_no_attributes_set_in_init("", estimator)
    estimator_checks.check_set_params("", estimator)
    assert clone(estimator).fit(SCANS[:4], LABELS[:4]).n_features_in_ == 8


@pytest.mark.parametrize("transformer", TRANSFORMERS, ids=repr)
def test_missing_regions_are_dropped_or_filled_and_features_named(transformer):
    frames = [frame.assign(b=np.nan) for frame in FRAMES[:2]] + FRAMES[2:4]
    fitted = clone(transformer).set_output(transform="pandas").fit(frames)
    table = pickle.loads(pickle.dumps(fitted)).transform([FRAMES[5].assign(c=np.nan)])
    assert np.isfinite(table.to_numpy()).all()
    assert table.columns[0].endswith("a--c")
    assert table.columns.is_unique


def test_a_gap_in_one_class_leaves_no_trace():
    gaps = changed(np.s_[::2, :, 3], np.nan)
    expected = t.HighOrderNetwork().transform(np.delete(SCANS, 3, axis=2))
    np.testing.assert_allclose(t.HighOrderNetwork().fit_transform(gaps), expected)
    assert np.isnan(t.HighOrderNetwork().transform(gaps)).sum() == 6 * 7
    assert np.isfinite(cross_val_score(make_pipeline(t.PearsonNetwork(), SVC()), gaps, LABELS, cv=2)).all()


def test_frames_of_zeros_are_censored():
    found = t.PearsonNetwork().transform(changed(np.s_[:, :5], 0))
    np.testing.assert_allclose(found, t.PearsonNetwork().transform(SCANS[:, 5:]))


def test_each_scan_keeps_its_tr():
    trs = [0.7, 2, 1] * 4
    pairs = list(zip(SCANS, trs, strict=True))
    expected = [networks.multiview_features(*pair) for pair in pairs]
    np.testing.assert_allclose(t.MultiviewFeatures().transform(pairs), expected)
    np.testing.assert_allclose(t.MultiviewFeatures(tr=trs).transform(SCANS), expected)
    with pytest.raises(ValueError, match=r"zip\(scans, trs\)"):
        cross_val_score(MultiviewClassifier(tr=trs), SCANS, LABELS, cv=2, error_score="raise")
    assert np.isfinite(cross_val_score(MultiviewClassifier(), pairs, LABELS, cv=2)).all()


@pytest.mark.parametrize(
    ("scans", "labels", "message"),
    [
        (SCANS[0], LABELS, "one 2-D array"),
        ([SCANS[0], SCANS[1].T], [0, 1], "transpose"),
        ([SCANS[0], SCANS[1, :30, :7]], [0, 1], "has 7 regions"),
        ([FRAMES[0], FRAMES[1].iloc[:, ::-1]], [0, 1], "names and order"),
        (changed((2, 3, 4), np.inf), LABELS, r"X\[2\].*infinite"),
        (changed((2, 3, 4), np.nan), LABELS, r"NaN at \[3, 4\]"),
        (SCANS[:, :2], LABELS, "three frames"),
        ([(scan, -2) for scan in SCANS], LABELS, "TR"),
        (SCANS, LABELS[1:], "11 labels for 12"),
        (SCANS, [1] * 12, "one class"),
        (SCANS, LABELS + 0.5, "continuous"),
    ],
)
def test_bad_input_is_explained(scans, labels, message):
    with pytest.raises(ValueError, match=message):
        MultiviewClassifier().fit(scans, labels)


def test_new_scans_need_the_training_regions():
    with pytest.raises(ValueError, match="training scans had 8"):
        t.PearsonNetwork().fit(SCANS).transform(SCANS[..., 1:])


@pytest.mark.parametrize(
    ("estimator", "name"),
    [
        (t.PearsonNetwork(101), "drop"),
        (t.FusedNetwork(["pearson"]), "views"),
        (t.Coactivity(intervals=[1]), "intervals"),
    ],
)
def test_bad_parameters_are_refused_at_fit(estimator, name):
    with pytest.raises(ValueError, match=name):
        estimator.fit(SCANS)
