"""scikit-learn estimators for the models that learn from several people."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import assert_all_finite
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from fbnapp.arrays import Array, Mask, Scan
from fbnapp.learning import coverage
from fbnapp.learning.coding import predicted_labels
from fbnapp.learning.design import Design
from fbnapp.learning.engine import Data, calibration_of
from fbnapp.learning.ridge import PENALTY, RidgeFitter
from fbnapp.learning.tangent import TangentSpace
from fbnapp.learning.targets import Number
from fbnapp.networks import ledoit_wolf, multiview_features, upper_triangle
from fbnapp.networks.scan_lists import ScanEstimator, ScanList, Scans, Trs, check_positive
from fbnapp.networks.transformers import ScanTransformer
from fbnapp.signals.gaps import regions_to_drop
from fbnapp.signals.pooling import as_runs, kept_frames, present_regions


def _multiview_data(scans: Sequence[Scan], trs: Sequence[float | None], kept: Mask, gaps: range) -> Data:
    """Return the features of the ``kept`` regions, with censoring and missing regions as what to regress out."""
    scans = [[run[:, kept] for run in as_runs(scan)] for scan in scans]
    censored = [100 * np.mean(~kept_frames(np.vstack(runs))) for runs in scans]
    features = np.array([multiview_features(scan, tr) for scan, tr in zip(scans, trs, strict=True)])
    return Data.of(features, np.column_stack([censored, coverage.gap_covariates(_missing_regions(scans))[:, gaps]]))


def _missing_regions(scans: Sequence[Scan]) -> Mask:
    return ~np.array([present_regions(scan) for scan in scans])


class _Multiview(ScanEstimator):
    """What the primary model does alike for classes and for a number."""

    def __init__(self, tr: Trs = None, penalty: float = PENALTY) -> None:
        self.tr = tr
        self.penalty = penalty

    def _fit(self, X: Scans, design: Design) -> Self:
        scans = self._training_scans(X)
        if len(design) != len(scans.runs):
            raise ValueError(f"y has {len(design)} labels for {len(scans.runs)} scans. Give one label for each scan.")
        missing = scans.missing()
        self.regions_ = ~regions_to_drop(missing)
        self.gaps_ = coverage.gap_covariates_needed(missing[:, self.regions_])
        fitter, everyone = RidgeFitter(self._data(scans), self.penalty), np.arange(len(design))
        fit = fitter.fit(design, everyone)
        self.model_, self.calibration_ = fit.predictor, calibration_of(fitter, fit, design, everyone)
        return self

    def _scores(self, X: Scans) -> Array:
        check_is_fitted(self, "model_")
        return self.model_.decide(self._data(self._new_scans(X)))

    def _expected(self, X: Scans) -> Array:
        scores = self._scores(X)
        return self.calibration_.apply(scores).expected[0]

    def _data(self, scans: ScanList) -> Data:
        return _multiview_data(scans.runs, scans.trs, self.regions_, self.gaps_)

    def _check_parameters(self) -> None:
        check_positive(self.penalty, "penalty")


class MultiviewClassifier(ClassifierMixin, _Multiview):
    """The primary model, from scans to labels. As on the command line, it adjusts for censoring and missing regions.

    ``X`` is as for :mod:`fbnapp.networks.transformers`.

    Parameters
    ----------
    tr : float, optional
        Seconds between frames, for the scans that are not paired with their own.
    penalty : float
        The penalty of the ridge regression.

    Attributes
    ----------
    classes_ : (classes,)
        The labels, sorted.
    regions_ : (regions,)
        False where a region is left out for everyone.
    """

    def fit(self, X: Scans, y: ArrayLike) -> Self:
        """Fit to the scans ``X`` and their labels ``y``, of shape (people,). Return the classifier."""
        labels = column_or_1d(y, warn=True)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y has only one class. Give scans from at least two classes.")
        return self._fit(X, Design.of(codes))

    def decision_function(self, X: Scans) -> Array:
        """Score the scans ``X``: (people,), positive for ``classes_[1]``, or (people, classes) for more than two."""
        scores = self._scores(X)
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Scans) -> Array:
        """Return the label of each scan in ``X``, as (people,)."""
        labels = predicted_labels(self._scores(X))
        return self.classes_[labels]

    def predict_proba(self, X: Scans) -> Array:
        """Return the probability of each of ``classes_``, as (people, classes).

        They hold at the training scans' ratio of classes, whereas ``predict`` treats the classes as equally common.
        """
        chances = self._expected(X)
        return np.hstack([1 - chances, chances]) if len(self.classes_) == 2 else chances


class MultiviewRegressor(RegressorMixin, _Multiview):
    """The primary model, from scans to a number. Its parameters are those of :class:`MultiviewClassifier`."""

    def fit(self, X: Scans, y: ArrayLike) -> Self:
        """Fit to the scans ``X`` and their numbers ``y``, of shape (people,). Return the regressor."""
        values = column_or_1d(y, dtype=float, warn=True)
        assert_all_finite(values, input_name="y")
        return self._fit(X, Design.of(values, target=Number("y")))

    def predict(self, X: Scans) -> Array:
        """Return the number for each scan in ``X``, as (people,)."""
        return self._expected(X)[:, 0]


class TangentEmbedding(ScanTransformer):
    """Edges of each scan's Ledoit-Wolf covariance, in the tangent space at the training scans' geometric mean.

    It is used as those of :mod:`fbnapp.networks.transformers` are, but always needs ``fit``.

    References
    ----------
    Varoquaux et al. (2010), https://doi.org/10.1007/978-3-642-15705-9_25
    """

    def _training_features(self, scans: ScanList) -> Array:
        self.space_, embedded = TangentSpace.fit(covariances(scans.runs))
        return embedded

    def _all_features(self, scans: ScanList) -> Array:
        return self.space_.embed(covariances(scans.runs))


def covariances(scans: Sequence[Scan]) -> Array:
    """Return each scan's Ledoit-Wolf covariance, as an upper triangle with the diagonal.

    Parameters
    ----------
    scans : list of scans

    Returns
    -------
    covariances : (people, regions * (regions + 1) / 2)
    """
    return np.array([upper_triangle(ledoit_wolf(scan), diagonal=True) for scan in scans])
