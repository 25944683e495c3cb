"""Check the ``X`` of an estimator: a list of scans, each of which may carry its TR and its regions' names."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from sklearn.base import BaseEstimator

from fbnapp.arrays import Array, Mask, Scan, Series
from fbnapp.signals.checks import checked_runs
from fbnapp.signals.pooling import present_regions

Scans: TypeAlias = Iterable[Scan | tuple[Scan, float | None]]
"""Scans, or pairs of a scan and its TR."""
Trs: TypeAlias = float | Sequence[float | None] | None
"""One TR for all scans, or one for each."""


@dataclass(frozen=True)
class ScanList:
    """Checked scans with the same regions."""

    runs: list[list[Series]]
    trs: list[float | None]
    names: list[str] | None
    """The regions' names, if scans were data frames."""

    @classmethod
    def of(cls, X: Scans, tr: Trs = None) -> "ScanList":
        """Check each scan, and that they agree. A scan's own TR goes before ``tr``."""
        if getattr(X, "ndim", None) == 2:
            raise ValueError("X is one 2-D array, but must be a list of frames-by-regions scans. For one, give [scan].")
        items: list[Any] = list(X)
        if not items:
            raise ValueError("X holds no scan.")
        scans, trs, names = [], [], None
        for index, (item, default_tr) in enumerate(zip(items, _tr_for_each(tr, len(items)), strict=True)):
            scan, own_tr = item if _is_pair(item) else (item, None)
            try:
                scans.append(checked_runs(scan))
                trs.append(_checked_tr(default_tr if own_tr is None else own_tr))
                names = _region_names(scan, names)
            except ValueError as error:
                raise ValueError(f"X[{index}]: {error}") from error
        _refuse_other_regions([runs[0].shape for runs in scans])
        return cls(scans, trs, names)

    @property
    def region_count(self) -> int:
        """The number of columns of each run."""
        return int(self.runs[0][0].shape[1])

    def missing(self) -> Mask:
        """Mark who lacks which region, as (people, regions)."""
        return ~np.array([present_regions(runs) for runs in self.runs])

    def only(self, regions: Mask) -> "ScanList":
        """Return the scans cut to these regions."""
        if regions.all():
            return self
        return replace(self, runs=[[run[:, regions] for run in runs] for runs in self.runs], names=None)


class ScanEstimator(BaseEstimator):
    """An estimator whose input features are a scan's regions."""

    n_features_in_: int
    feature_names_in_: Array

    def _training_scans(self, X: Scans) -> ScanList:
        """Check the parameters and the scans, and remember the regions."""
        self._check_parameters()
        scans = ScanList.of(X, getattr(self, "tr", None))
        self.n_features_in_ = scans.region_count
        if scans.names:
            self.feature_names_in_ = np.array(scans.names, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return scans

    def _new_scans(self, X: Scans) -> ScanList:
        """Check the parameters and the scans, and that the regions are those of any earlier fit."""
        self._check_parameters()
        scans = ScanList.of(X, getattr(self, "tr", None))
        expected = getattr(self, "n_features_in_", scans.region_count)
        if scans.region_count != expected:
            hint = " If rows are regions, transpose each scan." if len(scans.runs[0][0]) == expected else ""
            raise ValueError(f"X has {scans.region_count} regions, but the training scans had {expected}.{hint}")
        if scans.names and scans.names != list(getattr(self, "feature_names_in_", scans.names)):
            raise ValueError("The columns of X must have the names and the order of those in feature_names_in_.")
        return scans

    def _check_parameters(self) -> None:
        """Raise an error for a parameter that makes no sense."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        tags.input_tags.allow_nan = True
        return tags


def check_positive(value: Any, name: str) -> None:
    """Refuse anything but a finite number above zero."""
    if not isinstance(value, Real) or not 0 < float(value) < np.inf:
        raise ValueError(f"{name} must be a positive number, not {value!r}.")


def _is_pair(item: Any) -> bool:
    return isinstance(item, tuple | list) and len(item) == 2 and (item[1] is None or np.isscalar(item[1]))


def _tr_for_each(tr: Any, count: int) -> list[Any]:
    if np.ndim(tr) == 0:
        return [tr] * count
    if len(tr) != count:
        raise ValueError(
            f"tr has {len(tr)} values for {count} scans. Cross-validation splits X, but no parameter: "
            "leave out tr, and give X = list(zip(scans, trs))."
        )
    return list(tr)


def _checked_tr(tr: Any) -> float | None:
    if tr is None:
        return None
    check_positive(tr, "The TR, in seconds,")
    return float(tr)


def _region_names(scan: Any, earlier: list[str] | None) -> list[str] | None:
    """Return the column names that this scan shares with the earlier ones. As in scikit-learn, only text counts."""
    for run in scan if isinstance(scan, list | tuple) else [scan]:
        names = list(getattr(run, "columns", []))
        if names and all(isinstance(name, str) for name in names):
            if earlier and names != earlier:
                raise ValueError("Its columns must have the same names and order as those of the scans before it.")
            earlier = names
    return earlier


def _refuse_other_regions(shapes: list[tuple[int, ...]]) -> None:
    first_frames, first_regions = shapes[0]
    for index, (frames, regions) in enumerate(shapes):
        if regions != first_regions:
            transposed = frames in (first_frames, first_regions) or regions == first_frames
            hint = " Rows must be frames: transpose any scan whose rows are regions." if transposed else ""
            raise ValueError(
                f"X[{index}] has {regions} regions, but X[0] has {first_regions}. "
                f"Give a region that a scan lacks as a column of NaN.{hint}"
            )
