"""scikit-learn estimators for the models that learn from several people."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from fbnapp.arrays import Array, Mask, Scan
from fbnapp.learning import coverage
from fbnapp.learning.design import Design, predicted_labels
from fbnapp.learning.engine import Data
from fbnapp.learning.ridge import PENALTY, Ridge
from fbnapp.learning.tangent import TangentSpace
from fbnapp.networks import ledoit_wolf, multiview_features, upper_triangle
from fbnapp.signals.pooling import as_runs, kept_frames, present_regions


def multiview_data(scans: Sequence[Scan], trs: Sequence[float | None], dropped: Mask | None = None) -> Data:
    """Return the primary model's features, with censoring and missing regions as the covariates to regress out.

    The ``dropped`` regions are left out for everyone. By default they are those that several of these scans lack.
    """
    missing = _missing_regions(scans)
    kept = ~(coverage.regions_to_drop(missing) if dropped is None else dropped)
    return _multiview_data(scans, trs, kept, coverage.gap_covariates_needed(missing[:, kept]))


def _multiview_data(scans: Sequence[Scan], trs: Sequence[float | None], kept: Mask, gaps: range) -> Data:
    scans = [[run[:, kept] for run in as_runs(scan)] for scan in scans]
    censored = [100 * np.mean(~kept_frames(np.vstack(runs))) for runs in scans]
    features = np.array([multiview_features(scan, tr) for scan, tr in zip(scans, trs, strict=True)])
    return Data.of(features, np.column_stack([censored, coverage.gap_covariates(_missing_regions(scans))[:, gaps]]))


def _missing_regions(scans: Sequence[Scan]) -> Mask:
    return ~np.array([present_regions(scan) for scan in scans])


class MultiviewClassifier(ClassifierMixin, BaseEstimator):
    """The primary model, from scans to labels. As on the command line, it adjusts for censoring and missing regions."""

    def __init__(self, tr: float | None = None, penalty: float = PENALTY) -> None:
        self.tr = tr
        self.penalty = penalty

    def fit(self, X: Sequence[Scan], y: ArrayLike) -> Self:
        """Fit to a list of scans."""
        self.classes_ = np.unique(y)
        design = Design.of(y)
        if len(self.classes_) < 2 or len(design) != len(X):
            raise ValueError("Give one label for each scan, from at least two classes.")
        missing = _missing_regions(X)
        self.regions_ = ~coverage.regions_to_drop(missing)
        self.gaps_ = coverage.gap_covariates_needed(missing[:, self.regions_])
        self.model_ = Ridge(self._data(X), self.penalty).fit(design, np.arange(len(design))).model
        return self

    def decision_function(self, X: Sequence[Scan]) -> Array:
        """Return one score for each scan, positive for ``classes_[1]``, or one for each of more classes."""
        scores = self._scores(X)
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Sequence[Scan]) -> Array:
        """Return the labels."""
        labels = predicted_labels(self._scores(X))
        return self.classes_[labels]

    def _scores(self, X: Sequence[Scan]) -> Array:
        check_is_fitted(self)
        return self.model_.decide(self._data(X))

    def _data(self, X: Sequence[Scan]) -> Data:
        return _multiview_data(X, [self.tr] * len(X), self.regions_, self.gaps_)


class TangentEmbedding(TransformerMixin, BaseEstimator):
    """Edges of each scan's Ledoit-Wolf covariance, in the tangent space at the training scans' geometric mean."""

    def fit(self, X: Sequence[Scan], y: object = None) -> Self:
        """Find the geometric mean."""
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Sequence[Scan], y: object = None) -> Array:
        """Find the geometric mean, and return (people, edges)."""
        self.space_, embedded = TangentSpace.fit(covariances(X))
        return embedded

    def transform(self, X: Sequence[Scan]) -> Array:
        """Return (people, edges)."""
        check_is_fitted(self)
        return self.space_.embed(covariances(X))


def covariances(scans: Sequence[Scan]) -> Array:
    """Return each scan's Ledoit-Wolf covariance, as an upper triangle with the diagonal."""
    return np.array([upper_triangle(ledoit_wolf(scan), diagonal=True) for scan in scans])
