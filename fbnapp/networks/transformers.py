"""scikit-learn transformers from scans to feature vectors.

``X`` is a list of scans, or an array of (people, frames, regions). A scan may be a data frame, whose
columns name the regions. Where TRs differ, give pairs: ``X = list(zip(scans, trs))``.

``fit`` learns only how to treat missing regions. Those that several training scans lack are left out
for everyone, and the features of other missing regions take the training mean. Without ``fit``,
``transform`` keeps every region, and gives NaN for the missing ones.
"""

from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted

from fbnapp.arrays import Array, Scan
from fbnapp.networks import coactivation, fusion, information, lasso
from fbnapp.networks.correlation import high_order, pearson
from fbnapp.networks.matrices import drop_weakest, edge_indices, upper_triangle
from fbnapp.networks.multiview import BANDS, multiview_features
from fbnapp.networks.scan_lists import ScanEstimator, ScanList, Scans, Trs, check_positive
from fbnapp.networks.views import VIEWS, fused_network
from fbnapp.signals.gaps import regions_to_drop


class ScanTransformer(TransformerMixin, ScanEstimator):
    """What all the transformers share.

    Attributes
    ----------
    n_features_in_ : int
        The number of regions.
    feature_names_in_ : (regions,)
        Their names, if the scans were data frames.
    regions_ : (regions,)
        False where a region is left out for everyone.
    fill_ : (features,)
        The values that stand in for the features of a missing region.
    """

    def fit(self, X: Scans, y: object = None) -> Self:
        """Learn from the scans ``X``, and return the transformer. ``y`` is ignored."""
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Scans, y: object = None) -> Array:
        """Learn from the scans ``X``, and return (people, features). ``y`` is ignored."""
        scans = self._training_scans(X)
        self.regions_ = ~regions_to_drop(scans.missing())
        features = self._training_features(scans.only(self.regions_))
        known = ~np.isnan(features)
        self.fill_ = np.nansum(features, axis=0) / np.maximum(known.sum(axis=0), 1)
        return np.where(known, features, self.fill_)

    def transform(self, X: Scans) -> Array:
        """Return (people, features) for the scans ``X``."""
        check_is_fitted(self)  # passes for those that need no fit
        scans = self._new_scans(X)
        if not hasattr(self, "fill_"):
            return self._all_features(scans)
        features = self._all_features(scans.only(self.regions_))
        return np.where(np.isnan(features), self.fill_, features)

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> Array:
        """Name each feature by its regions, as in ``Insula_L--Insula_R``.

        Parameters
        ----------
        input_features : (regions,), optional
            The regions' names. By default the training scans' columns, or else ``region1``, ``region2`` and so on.
        """
        if input_features is None:
            check_is_fitted(self, "regions_")
            numbered = [f"region{number}" for number in range(1, self.n_features_in_ + 1)]
            names = list(getattr(self, "feature_names_in_", numbered))
        else:
            names = list(input_features)
        if len(names) != getattr(self, "n_features_in_", len(names)):
            raise ValueError(f"input_features must name all {self.n_features_in_} regions, not {len(names)}.")
        if names != list(getattr(self, "feature_names_in_", names)):
            raise ValueError("input_features is not equal to feature_names_in_.")
        if hasattr(self, "regions_"):
            names = [name for name, kept in zip(names, self.regions_, strict=True) if kept]
        return np.array(self._feature_names(names), dtype=object)

    def _training_features(self, scans: ScanList) -> Array:
        return self._all_features(scans)

    def _all_features(self, scans: ScanList) -> Array:
        raise NotImplementedError

    def _feature_names(self, regions: list[str]) -> list[str]:
        rows, columns = edge_indices(len(regions))
        return [f"{regions[row]}--{regions[column]}" for row, column in zip(rows, columns, strict=True)]


class _PerScan(ScanTransformer):
    """A transformer whose features depend on one scan alone, so that it also works without a fit."""

    def _all_features(self, scans: ScanList) -> Array:
        return np.array([self._features(scan, tr) for scan, tr in zip(scans.runs, scans.trs, strict=True)])

    def _features(self, scan: Scan, tr: float | None) -> Array:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags


class _Thresholded(_PerScan):
    def __init__(self, drop: float = 0) -> None:
        self.drop = drop

    def _check_parameters(self) -> None:
        check_scalar(self.drop, "drop", Real, min_val=0, max_val=100)


class PearsonNetwork(_Thresholded):
    """Edges of :func:`~fbnapp.networks.pearson`.

    Parameters
    ----------
    drop : float
        The percentage of each scan's weakest edges to set to zero.
    """

    def _features(self, scan: Scan, tr: float | None) -> Array:
        return upper_triangle(drop_weakest(pearson(scan), self.drop))


class HighOrderNetwork(_Thresholded):
    """Edges of :func:`~fbnapp.networks.high_order`.

    Parameters
    ----------
    drop : float
        The percentage of each scan's weakest edges to set to zero.
    """

    def _features(self, scan: Scan, tr: float | None) -> Array:
        return upper_triangle(drop_weakest(high_order(scan), self.drop))


class MutualInformationNetwork(_Thresholded):
    """Edges of :func:`~fbnapp.networks.mutual_information`.

    Parameters
    ----------
    drop : float
        The percentage of each scan's weakest edges to set to zero.
    bins : int
        How many bins each region's signal is cut into.
    """

    def __init__(self, drop: float = 0, bins: int = information.BINS) -> None:
        self.drop = drop
        self.bins = bins

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_scalar(self.bins, "bins", Integral, min_val=2)

    def _features(self, scan: Scan, tr: float | None) -> Array:
        return upper_triangle(drop_weakest(information.mutual_information(scan, self.bins), self.drop))


class SparseNetwork(_PerScan):
    """Edges of :func:`~fbnapp.networks.sparse`.

    Parameters
    ----------
    penalty : float
        The lasso's penalty. A larger one leaves fewer edges.
    """

    def __init__(self, penalty: float = lasso.PENALTY) -> None:
        self.penalty = penalty

    def _check_parameters(self) -> None:
        check_positive(self.penalty, "penalty")

    def _features(self, scan: Scan, tr: float | None) -> Array:
        return upper_triangle(lasso.sparse(scan, self.penalty))


class FusedNetwork(_PerScan):
    """Edges of :func:`~fbnapp.networks.fused_network`.

    Parameters
    ----------
    views, alpha, rank, output
        As for that function.
    """

    def __init__(
        self,
        views: Mapping[str, float] | None = None,
        alpha: float | None = None,
        rank: int = fusion.RANK,
        output: str = fusion.OUTPUTS[0],
    ) -> None:
        self.views = views
        self.alpha = alpha
        self.rank = rank
        self.output = output

    def _check_parameters(self) -> None:
        if self.views and not (isinstance(self.views, Mapping) and set(self.views) <= set(VIEWS)):
            raise ValueError(f"views must map names among {list(VIEWS)} to their settings, not be {self.views!r}.")
        if self.alpha is not None:
            check_scalar(self.alpha, "alpha", Real, min_val=0)
        check_scalar(self.rank, "rank", Integral, min_val=1)

    def _features(self, scan: Scan, tr: float | None) -> Array:
        return upper_triangle(fused_network(scan, self.views, self.alpha, self.rank, self.output))


class Coactivity(_PerScan):
    """Features of :func:`~fbnapp.networks.coactivity`. They are tiny, so standardise them before an SVM.

    Parameters
    ----------
    tr : float, optional
        Seconds between frames, for the scans that are not paired with their own.
    eta, intervals
        As for that function.
    """

    def __init__(
        self, tr: Trs = None, eta: float = coactivation.ETA, intervals: coactivation.Intervals = coactivation.INTERVALS
    ) -> None:
        self.tr = tr
        self.eta = eta
        self.intervals = intervals

    def _check_parameters(self) -> None:
        check_scalar(self.eta, "eta", Real)
        lags = np.asarray(self.intervals)
        whole_pairs = lags.shape[1:] == (2,) and np.issubdtype(lags.dtype, np.integer)
        if not whole_pairs or not all(0 <= first <= last for first, last in lags):
            raise ValueError(f"intervals must list first and last lags, as [(0, 0), (1, 3)], not {self.intervals!r}.")

    def _features(self, scan: Scan, tr: float | None) -> Array:
        tensor = coactivation.coactivity(scan, tr, self.eta, self.intervals)
        return coactivation.coactivity_features(tensor, self.intervals)

    def _feature_names(self, regions: list[str]) -> list[str]:
        lags = [coactivation.interval_name(interval) for interval in self.intervals]
        entries = np.argwhere(coactivation.distinct_entries(len(regions), self.intervals))
        return [f"{lags[interval]}:{regions[earlier]}--{regions[later]}" for interval, earlier, later in entries]


class MultiviewFeatures(_PerScan):
    """The primary model's :func:`~fbnapp.networks.multiview_features`.

    Parameters
    ----------
    tr : float, optional
        Seconds between frames, for the scans that are not paired with their own.
    """

    def __init__(self, tr: Trs = None) -> None:
        self.tr = tr

    def _features(self, scan: Scan, tr: float | None) -> Array:
        return multiview_features(scan, tr)

    def _feature_names(self, regions: list[str]) -> list[str]:
        edges = super()._feature_names(regions)
        return [f"{band}:{edge}" for band in BANDS for edge in edges]
