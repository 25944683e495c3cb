import numpy as np
import pytest
from nilearn.connectome import ConnectivityMeasure
from scipy.stats import zscore
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import fbnapp
from fbnapp.learning.estimators import MultiviewClassifier, TangentEmbedding
from fbnapp.networks import transformers
from tests.support import simulated_scan

LABELS = np.array(["control", "patient"] * 12)
SCANS = [simulated_scan(np.random.default_rng(seed), 200, coupling=3 * (seed % 2)) for seed in range(24)]


@pytest.mark.parametrize(
    ("transformer", "grid"),
    [
        (transformers.PearsonNetwork(), {"drop": [0, 50]}),
        (transformers.HighOrderNetwork(), {"drop": [0, 50]}),
        (transformers.MutualInformationNetwork(), {"bins": [4, 6]}),
        (transformers.SparseNetwork(), {"penalty": [0.1, 0.5]}),
        (transformers.FusedNetwork(), {"rank": [5, 10]}),
        (transformers.Coactivity(), {"intervals": [[(0, 0)], [(0, 0), (1, 1)]]}),
        (transformers.MultiviewFeatures(), {"tr": [1, 2]}),
        (TangentEmbedding(), {}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_transformers_find_an_effect_in_a_grid_search(transformer, grid):
    pipeline = Pipeline([("net", transformer), ("scale", StandardScaler()), ("svm", SVC(kernel="linear"))])
    search = GridSearchCV(
        pipeline, {f"net__{name}": values for name, values in grid.items()}, cv=3, error_score="raise"
    )
    assert search.fit(SCANS, LABELS).best_score_ > 0.8


def test_the_primary_model_is_a_classifier():
    assert cross_val_score(MultiviewClassifier(tr=2), SCANS, LABELS, cv=3, scoring="roc_auc").min() > 0.9
    assert MultiviewClassifier().fit(SCANS[:20], LABELS[:20]).predict(SCANS[20:]).tolist() == LABELS[20:].tolist()


def test_the_tangent_space_is_nilearns():
    scans = [zscore(scan) for scan in SCANS]
    expected = ConnectivityMeasure(kind="tangent").fit(scans[:18]).transform(scans[18:])
    found = TangentEmbedding().fit(scans[:18]).transform(scans[18:])
    np.testing.assert_allclose(found, expected[:, *np.triu_indices(12, 1)], atol=1e-4)


def test_the_classifier_gives_the_probabilities_of_a_saved_model():
    rng = np.random.default_rng(0)
    labels = np.array(["control", "control", "patient"] * 12)
    scans = [simulated_scan(rng, coupling=label == "patient") for label in labels]
    probabilities = MultiviewClassifier(tr=2).fit(scans[:30], labels[:30]).predict_proba(scans[30:])
    study = fbnapp.Study(scans[:30], {"diagnosis": labels[:30]}, tr=2)
    saved = fbnapp.analyse(study, models=["multiview"], n_permutations=0, nprocs=1)
    np.testing.assert_allclose(probabilities[:, 1], saved.predict(fbnapp.Study(scans[30:], tr=2))["probability"], 1e-4)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
