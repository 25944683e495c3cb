"""The tasks of the accuracy benchmark, and what nilearn's tangent pipeline scores on them.

A cohort's tasks share one set of folds, so that nilearn's slow embedding of a fold serves them all.
"""

import os

import numpy as np
from joblib import Memory, Parallel, delayed

from benchmarks.cohorts import DATA, load_cohort
from fbnapp.learning.design import Scheme
from fbnapp.learning.evaluation import draw_folds

OUTCOMES = ("diagnosis", "sex", "age", "iq")
SCHEME = Scheme("kfold", folds=10, repeats=3)


def cohort_and_folds(name, atlas):
    """Leave out the few who lack an outcome, and the second ID of ABIDE's copied scan."""
    cohort = load_cohort(DATA, name, atlas)
    people = cohort.people.dropna(subset=list(OUTCOMES)).query("participant_id != 'sub-0050602'")
    cohort = cohort._replace(people=people.reset_index(drop=True), scans=[cohort.scans[row] for row in people.index])
    return cohort, draw_folds(cohort.design, SCHEME, seed=0)


def labels_of(people):
    return {
        "diagnosis": (people["diagnosis"] != "control").to_numpy(int),
        "sex": (people["sex"] == "M").to_numpy(int),
        "age": people["age"].to_numpy(float),
        "iq": people["iq"].to_numpy(float),
    }


def concordance(scores, labels, folds, sites):
    """Return the share of pairs from one fold and site that are in the right order. For two classes it is the AUC."""
    together = (folds[:, None] == folds) & (sites[:, None] == sites) & (labels[:, None] > labels)
    return np.mean(((scores[:, None] > scores) + (scores[:, None] == scores) / 2)[together])


def _nilearn_fold(scans, labels, test):
    from nilearn.connectome import ConnectivityMeasure
    from sklearn.linear_model import LogisticRegression, Ridge

    measure = ConnectivityMeasure(kind="tangent", vectorize=True, discard_diagonal=True)
    training = measure.fit_transform([scans[row] for row in np.flatnonzero(~test)])
    tested = measure.transform([scans[row] for row in np.flatnonzero(test)])
    return {
        outcome: Ridge().fit(training, own[~test]).predict(tested) - own[~test].mean()
        if own.dtype == float
        else LogisticRegression(max_iter=1000).fit(training, own[~test]).decision_function(tested)
        for outcome, own in labels.items()
    }


def _nilearn_scores(name, atlas, repeat):
    cohort, folds = cohort_and_folds(name, atlas)
    return _out_of_fold(cohort, folds[repeat])


def _out_of_fold(cohort, folds):
    labels, tests = labels_of(cohort.people), [folds == fold for fold in np.unique(folds)]
    scores = {outcome: np.empty(len(folds)) for outcome in labels}
    by_fold = Parallel(-1)(delayed(_nilearn_fold)(cohort.scans, labels, test) for test in tests)
    for test, own in zip(tests, by_fold, strict=True):
        for outcome in labels:
            scores[outcome][test] = own[outcome]
    return scores


nilearn_scores = Memory(os.environ.get("FBNAPP_BENCHMARK_CACHE"), verbose=0).cache(_nilearn_scores)
"""Return each outcome's out-of-fold scores. They take minutes, so they are kept if that variable names a folder."""
