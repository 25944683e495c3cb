"""Turn voxels into regional signals, one frame at a time.

Labels, spheres and probabilistic maps are all a matrix W of weights, with a row for each region and a column for each
voxel. One pass over the image takes W x of every frame x. Dividing that by each region's weight gives the means of
labels and spheres. Multiplying it by the inverse of W Wᵀ gives the least-squares signals of maps.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fbnapp.arrays import Array, Indices, Mask, Series

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MIN_COVERAGE = 0.5
_VOXELS_AT_ONCE = 4096
_CORE_OF_A_MAP = 0.25  # as a share of its peak


class LinearMap(NamedTuple):
    """An atlas on the grid of the data."""

    weights: "csr_array"
    """(regions, voxels)."""
    sizes: Array
    """The sum of each region's absolute weights, including any that lie beyond the grid."""
    is_fitted: bool = False
    """Whether the signals are least-squares coefficients, and not means."""

    def as_labels(self) -> Array:
        """Give each voxel the region in whose core it lies deepest, counted from 1, or else 0."""
        labels = np.zeros(self.weights.shape[1], np.int16)
        depth = np.full(self.weights.shape[1], _CORE_OF_A_MAP)
        for region in np.flatnonzero(np.diff(self.weights.indptr)):
            row = slice(*self.weights.indptr[region : region + 2])
            voxels, weights = self.weights.indices[row], np.abs(self.weights.data[row])
            shares = weights / weights.max()
            deeper = shares > depth[voxels]
            labels[voxels[deeper]], depth[voxels[deeper]] = region + 1, shares[deeper]
        return labels


class Parcellation(NamedTuple):
    """A label image on the grid of the data."""

    labels: Array
    """Each voxel's region, counted from 1. Zero is no region."""
    sizes: Array
    """Voxels in each region, including any that lie beyond the grid."""

    def as_map(self) -> LinearMap:
        """Give each voxel a weight of 1 in its region."""
        from scipy.sparse import csr_array  # slow to import

        voxels = np.flatnonzero(self.labels).astype(np.int32)
        places = self.labels[voxels].astype(np.int32) - 1, voxels
        return LinearMap(csr_array((np.ones(len(voxels)), places), (len(self.sizes), len(self.labels))), self.sizes)


class RegionalSignals(NamedTuple):
    """The signal of each region, and the share of its weight that lies in usable voxels."""

    series: Series
    coverage: Array


def average_regions(
    read_frames: Callable[[], Iterable[Array]],
    parcellations: Sequence[Parcellation | LinearMap],
    brain: Mask,
    kept: Mask,
    min_coverage: float = MIN_COVERAGE,
) -> list[RegionalSignals]:
    """Average, or fit, the voxels that lie in the brain, and are finite and not constant over the kept frames.

    ``read_frames`` returns the frames as flat arrays, so no image is ever held whole. All
    parcellations share one pass. A second is made only if a voxel stops being finite part-way.

    Parameters
    ----------
    read_frames : callable
        Takes no argument, and yields each frame as (voxels,).
    parcellations : list of Parcellation or LinearMap
        Both are in ``fbnapp.signals.regions``. A ``Parcellation`` has ``labels`` (voxels,), counted from 1 with 0 for
        no region, and ``sizes`` (regions,) in voxels. A ``LinearMap`` has sparse ``weights`` (regions, voxels), their
        ``sizes``, and ``is_fitted``, which asks for least squares.
    brain : (voxels,)
        True inside the brain.
    kept : (frames,)
        False where a frame is censored.
    min_coverage : float
        A region with a smaller share of usable voxels is missing.

    Returns
    -------
    signals : list of RegionalSignals
        For each parcellation, ``series`` (frames, regions) and ``coverage`` (regions,).
    """
    atlases = [own.as_map() if isinstance(own, Parcellation) else own for own in parcellations]
    usable = np.zeros_like(brain)
    for atlas in atlases:
        usable[atlas.weights.indices] = True
    usable &= brain
    while True:
        totals = _RunningTotals(atlases, np.flatnonzero(usable), len(kept))
        for index, frame in enumerate(read_frames()):
            totals.add(index, frame, is_kept=bool(kept[index]))
        spoiled = totals.spoiled_voxels()
        if not spoiled.size:
            return [totals.signals(place, min_coverage) for place in range(len(atlases))]
        usable[spoiled] = False


class _RunningTotals:
    """Each region's weighted sums, with what it takes to remove the constant voxels afterwards."""

    def __init__(self, atlases: list[LinearMap], voxels: Indices, frames: int) -> None:
        self.atlases, self.voxels = atlases, voxels
        self.weights = [atlas.weights[:, voxels].astype(float, copy=False) for atlas in atlases]
        self.sums = [np.zeros((frames, len(atlas.sizes))) for atlas in atlases]
        self.first: Array | None = None
        self.varies = np.zeros(len(voxels), bool)
        self.ever_finite = np.zeros(len(voxels), bool)
        self.always_finite = np.ones(len(voxels), bool)

    def add(self, index: int, frame: Array, is_kept: bool) -> None:
        values = frame.take(self.voxels)
        finite = np.isfinite(values)
        values[~finite] = 0
        precise = values.astype(float)
        for weights, sums in zip(self.weights, self.sums, strict=True):
            sums[index] = weights @ precise
        if is_kept:
            if self.first is None:
                self.first = values
            self.varies |= values != self.first
            self.ever_finite |= finite
            self.always_finite &= finite

    def spoiled_voxels(self) -> Array:
        return self.voxels[self.ever_finite & ~self.always_finite]

    def signals(self, place: int, min_coverage: float) -> RegionalSignals:
        atlas, weights, sums = self.atlases[place], self.weights[place], self.sums[place]
        if self.first is not None:
            sums = sums - weights @ (self.first * ~self.varies)
        usable = abs(weights) @ self.varies
        coverage = np.minimum(usable / np.where(atlas.sizes > 0, atlas.sizes, 1), 1)
        covered = (coverage >= min_coverage) & (usable > 0)
        if atlas.is_fitted:  # a missing map stays in the fit, or its neighbours would take up its signal
            series = sums @ _inverse(_overlaps(weights, self.varies))
        else:
            series = sums / np.where(covered, usable, 1)
        return RegionalSignals(np.where(covered, series, np.nan), coverage)


def _overlaps(weights: "csr_array", counted: Mask) -> Array:
    """Return W Wᵀ over the counted voxels. Few maps reach any one slab, and dense products of those are quickest."""
    regions = weights.shape[0]
    overlaps = np.zeros((regions, regions))
    by_voxel = weights.tocsc()
    for start in range(0, len(counted), _VOXELS_AT_ONCE):
        slab = slice(start, start + _VOXELS_AT_ONCE)
        sparse = by_voxel[:, slab].tocsr()
        present = np.flatnonzero(np.diff(sparse.indptr))
        dense = sparse[present].toarray() * counted[slab]
        overlaps[np.ix_(present, present)] += dense @ dense.T
    return overlaps


def _inverse(overlaps: Array) -> Array:
    """Bring the maps to one length first, so that a faint one is not taken for rounding error."""
    lengths = np.sqrt(np.diag(overlaps))
    lengths[lengths == 0] = 1
    scale = np.outer(lengths, lengths)
    return np.linalg.pinv(overlaps / scale, 1e-12, hermitian=True) / scale
