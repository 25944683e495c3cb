"""Classifiers and regressions, each reduced after training to the arrays that it decides by."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from fbnapp.arrays import Array, Indices
from fbnapp.learning.coding import indicators, score_columns
from fbnapp.learning.targets import Target

_IMPORTING = threading.Lock()


@dataclass(frozen=True)
class Linear:
    """A weighted sum of the features."""

    weights: Array
    intercept: Array

    def decide(self, features: Array) -> Array:
        """Return the scores."""
        return features @ self.weights + self.intercept


@dataclass(frozen=True)
class Forest:
    """The nodes of all the trees, end to end. A leaf is its own child."""

    roots: Indices
    children: Indices
    feature: Indices
    threshold: Array
    votes: Array

    def decide(self, features: Array) -> Array:
        """Return the mean class probability, less that of a blind guess, or else the mean prediction."""
        values = features.astype(np.float32)  # as the trees were grown
        nodes = np.tile(self.roots, (len(values), 1))
        while True:
            goes_right = np.take_along_axis(values, self.feature[nodes], axis=1) > self.threshold[nodes]
            previous, nodes = nodes, self.children[nodes, goes_right.astype(np.intp)]
            if (nodes == previous).all():
                mean, columns = self.votes[nodes].mean(axis=1), self.votes.shape[1]
                return score_columns(mean - 1 / columns) if columns > 1 else mean


@cache
def _sklearn() -> Any:
    """Import scikit-learn when it is first needed, since that takes a second, and in one thread at a time."""
    with _IMPORTING:
        import sklearn.ensemble
        import sklearn.linear_model
        import sklearn.svm
    return sklearn


def kernel_svm(kernel: Array, labels: Indices, balanced: bool = False) -> Linear:
    """Fit an SVM with C = 1, one class against the rest if there are several. The weights are on kernel rows.

    This calls the libsvm that ``SVC`` calls, since the checks that ``SVC`` makes take ten times as long as the fit.
    """
    libsvm, targets = _sklearn().svm._libsvm, indicators(labels, labels.max() + 1)
    libsvm.set_verbosity_wrap(0)
    kernel = np.ascontiguousarray(kernel, float)
    weights, intercept = np.zeros(targets.shape), np.zeros(targets.shape[1])
    for column, target in enumerate(np.ascontiguousarray(targets.T, float)):
        share = target.mean()
        class_weight = 0.5 / np.array([1 - share, share]) if balanced else np.ones(2)
        support, _, _, dual, offset, *_ = libsvm.fit(kernel, target, kernel="precomputed", class_weight=class_weight)
        weights[support, column], intercept[column] = -dual[0], -offset[0]  # libsvm's positive class is the first
    return Linear(weights, intercept)


def linear_svm(features: Array, labels: Indices, seed: int) -> Linear:
    """Fit the papers' linear SVM, which needs only the Gram matrix."""
    dual = kernel_svm(features @ features.T, labels)
    return Linear(features.T @ dual.weights.astype(features.dtype), dual.intercept)


def logistic(features: Array, labels: Indices, seed: int) -> Linear:
    """Fit L2 logistic regression with C = 1, and take the training prior out of its scores."""
    with _sklearn().config_context(assume_finite=True):
        fitted = _sklearn().linear_model.LogisticRegression(max_iter=1000).fit(features, labels)
    prior = np.log(np.bincount(labels) / len(labels))
    if len(prior) == 2:
        return Linear(fitted.coef_.T, fitted.intercept_ - (prior[1] - prior[0]))
    return Linear(fitted.coef_.T, fitted.intercept_ - (prior - prior.mean()))


def forest(features: Array, labels: Indices, seed: int) -> Forest:
    """Fit a random forest of 100 trees."""
    return _as_arrays(_sklearn().ensemble.RandomForestClassifier(random_state=seed).fit(features, labels))


def kernel_regression(kernel: Array, values: Array) -> Linear:
    """Fit ridge regression with a penalty of 1 to a centred kernel. The weights are on its rows."""
    return Linear(np.linalg.solve(kernel + np.eye(len(kernel)), values - values.mean())[:, None], np.zeros(1))


def ridge_regression(features: Array, values: Array, seed: int) -> Linear:
    """Fit ridge regression with a penalty of 1 to centred features."""
    people, columns = features.shape
    if columns > people:
        dual = kernel_regression(features @ features.T, values)
        return Linear(features.T @ dual.weights.astype(features.dtype), np.zeros(1))
    weights = np.linalg.solve(features.T @ features + np.eye(columns), features.T @ (values - values.mean()))
    return Linear(weights[:, None], np.zeros(1))


def forest_regression(features: Array, values: Array, seed: int) -> Forest:
    """Fit a random forest of 100 trees, which try as many features at a split as the classifier's do."""
    trees = _sklearn().ensemble.RandomForestRegressor(max_features="sqrt", random_state=seed)
    return _as_arrays(trees.fit(features, values - values.mean()))


def _as_arrays(fitted: Any) -> Forest:
    trees = [tree.tree_ for tree in fitted.estimators_]
    sizes = [tree.node_count for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    children = np.vstack([np.column_stack([tree.children_left, tree.children_right]) for tree in trees])
    return Forest(
        roots,
        np.where(children < 0, np.arange(len(children))[:, None], children + np.repeat(roots, sizes)[:, None]),
        np.maximum(np.concatenate([tree.feature for tree in trees]), 0),
        np.concatenate([tree.threshold for tree in trees]),
        np.vstack([tree.value[:, 0] for tree in trees]),
    )


class Method(NamedTuple):
    """A way to fit features to labels, and its name."""

    train: Callable[[Array, Array, int], Linear | Forest]
    description: str


class Classifier(NamedTuple):
    """One choice of ``--classifier``, with the regression that has the same kind of penalty."""

    of_classes: Method
    of_a_number: Method
    seconds: float
    """Roughly what a small fit takes."""
    adjustable: bool = True

    def method(self, target: Target) -> Method:
        """Return the one that the target needs."""
        return self.of_classes if target.has_classes else self.of_a_number


_RIDGE = Method(ridge_regression, "ridge regression (penalty 1)")
_FOREST = "a random forest of 100 trees (with no covariate adjustment)"
CLASSIFIERS = {
    "svm": Classifier(Method(linear_svm, "a linear SVM (C = 1)"), _RIDGE, seconds=0.001),
    "logistic": Classifier(Method(logistic, "L2 logistic regression (C = 1)"), _RIDGE, seconds=0.005),
    # Regression would write the covariates into features that are mostly zero, where trees find them.
    "forest": Classifier(Method(forest, _FOREST), Method(forest_regression, _FOREST), seconds=0.1, adjustable=False),
}
