"""Kinds of feature. Each knows how to compute itself from one scan, and what its columns mean."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fbnapp.arrays import Array, Indices, Network, Series
from fbnapp.errors import UsageError
from fbnapp.networks import descriptions, multiview
from fbnapp.networks.coactivation import coactivity_features, distinct_entries, interval_name
from fbnapp.networks.correlation import ledoit_wolf
from fbnapp.networks.fusion import ALPHA_GRID, ELEMENTWISE, RANK_GRID, NoComponentError, default_alpha
from fbnapp.networks.matrices import edge_indices, upper_triangle, with_missing
from fbnapp.networks.multiview_1 import NETWORK_VIEWS, three_networks
from fbnapp.networks.scans import ScanNetworks
from fbnapp.networks.settings import Networks
from fbnapp.networks.views import VIEWS
from fbnapp.signals import pool

_ROUNDING = 1e-4
"""How far a matrix that is symmetric on paper may be from that."""


class Columns(NamedTuple):
    """What each column of a feature vector is about. Each field has one entry for each column."""

    first: Indices
    """One region. Where order matters, it is the earlier."""
    second: Indices
    """The other region, or the same for a feature of one region."""
    measure: Array
    """What is measured, as the ``feature`` column of ``edges.tsv`` calls it."""

    @classmethod
    def of(cls, first: Indices, second: Indices, measure: str) -> "Columns":
        """Describe columns that all measure the same."""
        return cls(first, second, np.full(len(first), measure, object))

    @classmethod
    def joined(cls, parts: Sequence["Columns"]) -> "Columns":
        """Put several sets of columns side by side."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class TuningGrid(NamedTuple):
    """The values that tuning tries for one setting. A tie goes to the earlier, so the default comes first."""

    setting: str
    values: Sequence[float]
    judged_by: "FeatureKind | None" = None
    """The features to compare the values on, if not the model's own."""

    @property
    def uses_drafts(self) -> bool:
        """Whether those are fused networks that were cut short."""
        return isinstance(self.judged_by, FusedViews) and self.judged_by.is_draft

    @classmethod
    def around(
        cls, setting: str, default: float, values: Sequence[float], judged_by: "FeatureKind | None" = None
    ) -> "TuningGrid":
        """Put the default first."""
        return cls(setting, list(dict.fromkeys([default, *values])), judged_by)


class FeatureKind(ABC):
    """One way from a person's scan to a vector. It sees nobody else's, so it cannot leak.

    A subclass sets ``name`` and ``description``, and defines :meth:`compute` and :meth:`columns`.
    For the edges of a symmetric network, :class:`Edges` does most of that.
    """

    name: str
    description: str
    """A noun phrase for the methods text, such as "partial correlations"."""
    treats_regions_alike = False
    """If so, regions that are left out for everyone are removed from the scan. If not, they keep their place as NaN."""
    gaps_count_as_zero = False
    """If so, ridge imputes nothing, and missing regions are always regressed out."""
    seconds_to_tune = 0.0
    """Roughly what its tuning grids take to make anew in each fold, on one core, for each feature of each person."""

    @abstractmethod
    def compute(self, scan: ScanNetworks, settings: Networks) -> Array:
        """Return (features,), with NaN for what is unknown.

        ``scan.runs`` lists read-only (frames, regions) arrays, with NaN for censored frames and missing regions.
        ``scan.tr`` is in seconds or ``None``. ``settings`` are those of the built-in networks, and may be ignored.
        """

    @abstractmethod
    def columns(self, regions: int, settings: Networks) -> Columns:
        """Say what each feature is about, in an atlas of so many regions."""

    def size(self, regions: int, settings: Networks) -> int:
        """Return the number of features."""
        return len(self.columns(regions, settings).first)

    def depends_on(self, settings: Networks) -> list[str]:
        """Name the settings that change its values."""
        return []

    def sentences(self, settings: Networks) -> list[str]:
        """Return what a methods text needs besides the description."""
        return []

    def grids(self, regions: int, settings: Networks) -> list[TuningGrid]:
        """Return what tuning chooses, in order."""
        return []

    def tuned_on(self, chosen: Collection[str]) -> "FeatureKind":
        """Return the kind that stands in for it once tuning has chosen these settings."""
        return self

    def pooled(self, pattern: Array) -> Array:
        """Reduce (features, scores) to the values to report, which stand for its first columns."""
        return pattern


class Edges(FeatureKind):
    """The upper triangle of a symmetric network. A subclass needs ``name``, ``description`` and ``network``."""

    treats_regions_alike = True

    def network(self, frames: Series) -> Network:
        """Return (regions, regions) for a scan's (frames, regions), whose runs are z-scored and joined.

        Censored frames and missing regions have been taken out, so there is no NaN, and a column may not be the
        same region for everyone.
        """
        raise NotImplementedError(f"{type(self).__name__} must define network(self, frames).")

    def compute(self, scan: ScanNetworks, settings: Networks) -> Array:
        frames, present = pool(scan.runs)
        network, regions = np.asarray(self.network(frames), float), frames.shape[1]
        if network.shape != (regions, regions):
            raise UsageError(f"The network '{self.name}' has the shape {network.shape}, for {regions} regions.")
        if not np.allclose(network, network.T, atol=_ROUNDING, rtol=_ROUNDING, equal_nan=True):
            raise UsageError(
                f"The network '{self.name}' is not symmetric. Average it with its transpose or, to keep both "
                "directions, subclass FeatureKind."
            )
        return upper_triangle(with_missing(network, present))

    def columns(self, regions: int, settings: Networks) -> Columns:
        return Columns.of(*edge_indices(regions), self.name)


@dataclass(frozen=True)
class ViewEdges(Edges):
    """One of the fusion paper's views."""

    view: str
    thresholded: bool = False
    """Whether it is taken as it enters fusion."""

    def __post_init__(self) -> None:
        # The way to set an attribute of a frozen dataclass.
        object.__setattr__(self, "name", f"{self.view}-thresholded" if self.thresholded else self.view)
        object.__setattr__(self, "description", f"networks of {VIEWS[self.view].title}")

    def compute(self, scan: ScanNetworks, settings: Networks) -> Array:
        return upper_triangle((scan.thresholded if self.thresholded else scan.view)(self.view, settings))

    def columns(self, regions: int, settings: Networks) -> Columns:
        return Columns.of(*edge_indices(regions), self.view)

    def depends_on(self, settings: Networks) -> list[str]:
        return [Networks.setting_of(self.view)] if self._uses_its_setting else []

    def sentences(self, settings: Networks) -> list[str]:
        return [descriptions.describe_views(settings, [self.view])] if self._uses_its_setting else []

    def grids(self, regions: int, settings: Networks) -> list[TuningGrid]:
        return [_view_grid(self.view, settings.value_for(self.view) if self._uses_its_setting else 0)]

    def tuned_on(self, chosen: Collection[str]) -> FeatureKind:
        return replace(self, thresholded=True) if Networks.setting_of(self.view) in chosen else self

    @property
    def _uses_its_setting(self) -> bool:
        return self.thresholded or VIEWS[self.view].penalised


class _OfAllViews(Edges):
    def depends_on(self, settings: Networks) -> list[str]:
        return ["views", *map(Networks.setting_of, settings.views)]

    def sentences(self, settings: Networks) -> list[str]:
        return [descriptions.describe_views(settings)]

    def grids(self, regions: int, settings: Networks) -> list[TuningGrid]:
        return [_view_grid(view, settings.value_for(view)) for view in settings.views]


@dataclass(frozen=True)
class CombinedViews(_OfAllViews):
    """The views' mean, minimum or maximum."""

    name: str
    description: str

    def compute(self, scan: ScanNetworks, settings: Networks) -> Array:
        edges = [upper_triangle(scan.thresholded(view, settings)) for view in settings.views]
        return ELEMENTWISE[self.name](edges, axis=0)


@dataclass(frozen=True)
class FusedViews(_OfAllViews):
    """The views' joint embedding. All its edges are NaN where no component survives."""

    name = "fused"
    description = "the views fused by joint embedding"
    seconds_to_tune = 2e-5
    is_draft: bool = False
    """A draft serves only to compare settings."""

    def compute(self, scan: ScanNetworks, settings: Networks) -> Array:
        with suppress(NoComponentError):
            return upper_triangle(scan.fused(settings, self.is_draft))
        return upper_triangle(np.full((scan.regions, scan.regions), np.nan))

    def depends_on(self, settings: Networks) -> list[str]:
        return [*super().depends_on(settings), "fusion_alpha", "fusion_rank", "fusion_output"]

    def sentences(self, settings: Networks) -> list[str]:
        return [*super().sentences(settings), descriptions.describe_fusion(settings)]

    def grids(self, regions: int, settings: Networks) -> list[TuningGrid]:
        alpha, rank = settings.fusion_alpha or default_alpha(regions), min(settings.fusion_rank, regions)
        draft = replace(self, is_draft=True)
        alphas = TuningGrid.around("fusion_alpha", alpha, ALPHA_GRID, draft)
        ranks = TuningGrid.around("fusion_rank", rank, [min(value, regions) for value in RANK_GRID], draft)
        return [*super().grids(regions, settings), alphas, ranks]


@dataclass(frozen=True)
class CoactivityEntries(FeatureKind):
    """The co-activity tensor: its distinct entries, or the whole distribution."""

    name: str
    description: str
    whole: bool = False
    treats_regions_alike = True

    def compute(self, scan: ScanNetworks, settings: Networks) -> Array:
        tensor = scan.coactivity(settings)
        return tensor.ravel() if self.whole else coactivity_features(tensor, settings.coactivity_intervals)

    def columns(self, regions: int, settings: Networks) -> Columns:
        intervals = settings.coactivity_intervals
        interval, first, second = np.nonzero(distinct_entries(regions, intervals) | self.whole)
        return Columns(first, second, np.array([interval_name(lags) for lags in intervals], object)[interval])

    def depends_on(self, settings: Networks) -> list[str]:
        return ["coactivity_eta", "coactivity_intervals"]

    def sentences(self, settings: Networks) -> list[str]:
        return [descriptions.describe_coactivity(settings)]


@dataclass(frozen=True)
class Covariances(FeatureKind):
    """The upper triangle of the shrunk covariance, with its diagonal."""

    name = "covariance"
    description = "Ledoit-Wolf covariances"
    treats_regions_alike = True

    def compute(self, scan: ScanNetworks, settings: Networks) -> Array:
        return upper_triangle(ledoit_wolf(scan.runs), diagonal=True)

    def columns(self, regions: int, settings: Networks) -> Columns:
        return Columns.of(*edge_indices(regions, diagonal=True), self.name)


@dataclass(frozen=True)
class TwoBands(FeatureKind):
    """The primary model's features."""

    name = "multiview"
    description = "a slow and a fast network"
    treats_regions_alike = gaps_count_as_zero = True

    def compute(self, scan: ScanNetworks, settings: Networks) -> Array:
        return multiview.multiview_features(scan.runs, scan.tr)

    def columns(self, regions: int, settings: Networks) -> Columns:
        return Columns.joined([Columns.of(*edge_indices(regions), self.name)] * len(multiview.BANDS))

    def sentences(self, settings: Networks) -> list[str]:
        return [multiview.DESCRIPTION]

    def pooled(self, pattern: Array) -> Array:
        return multiview.by_connection(pattern)


@dataclass(frozen=True)
class ThreeNetworks(FeatureKind):
    """What the primary model's features were in version 0.1.0."""

    name = "multiview-0.1"
    description = "three whitened networks and regional autocorrelation"
    treats_regions_alike = gaps_count_as_zero = True

    def compute(self, scan: ScanNetworks, settings: Networks) -> Array:
        return three_networks(scan.runs, scan.tr)

    def columns(self, regions: int, settings: Networks) -> Columns:
        edges, each_region = Columns.of(*edge_indices(regions), self.name), np.arange(regions)
        return Columns.joined([*[edges] * NETWORK_VIEWS, Columns.of(each_region, each_region, self.name)])


def _view_grid(view: str, default: float) -> TuningGrid:
    """Each view's setting is chosen by that view alone."""
    return TuningGrid.around(Networks.setting_of(view), default, VIEWS[view].grid, judged_by=ViewEdges(view))


FEATURES: dict[str, FeatureKind] = {
    kind.name: kind
    for kind in (
        TwoBands(),
        ThreeNetworks(),
        FusedViews(),
        CoactivityEntries("coactivity", "multi-scale co-activity"),
        CoactivityEntries("distribution", "the whole co-activity distribution", whole=True),
        Covariances(),
        *(ViewEdges(view, thresholded) for view in VIEWS for thresholded in (False, True)),
        CombinedViews("mean", "the element-wise mean of the views"),
        CombinedViews("min", "the element-wise minimum of the views"),
        CombinedViews("max", "the element-wise maximum of the views"),
    )
}
"""The built-in kinds. Saved models name them, so a name never changes its meaning."""
