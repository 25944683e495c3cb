"""Average the voxels of each region, one frame at a time."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from fbnapp.arrays import Array, Mask, Series

MIN_COVERAGE = 0.5


class Parcellation(NamedTuple):
    """An atlas on the grid of the data."""

    labels: Array
    """Each voxel's region, counted from 1. Zero is no region."""
    sizes: Array
    """Voxels in each region, including any that lie beyond the grid."""


class RegionalSignals(NamedTuple):
    """The mean signal of each region, and the share of its voxels behind it."""

    series: Series
    coverage: Array


def average_regions(
    read_frames: Callable[[], Iterable[Array]],
    parcellations: Sequence[Parcellation],
    brain: Mask,
    kept: Mask,
    min_coverage: float = MIN_COVERAGE,
) -> list[RegionalSignals]:
    """Average the voxels that lie in the brain, and are finite and not constant over the kept frames.

    ``read_frames`` returns the frames as flat arrays, so no image is ever held whole. All
    parcellations share one pass. A second is made only if a voxel stops being finite part-way.

    Parameters
    ----------
    read_frames : callable
        Takes no argument, and yields each frame as (voxels,).
    parcellations : list of Parcellation
        Each has ``labels`` (voxels,), counted from 1 with 0 for no region, and ``sizes`` (regions,) in voxels.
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
    usable = brain.copy()
    while True:
        totals = [_RunningTotals(parcellation, usable, len(kept)) for parcellation in parcellations]
        for index, frame in enumerate(read_frames()):
            for total in totals:
                total.add(index, frame, judge=bool(kept[index]))
        spoiled = np.concatenate([total.spoiled_voxels() for total in totals])
        if not spoiled.size:
            return [total.means(min_coverage) for total in totals]
        usable[spoiled] = False


class _RunningTotals:
    """Sums over each region's voxels, with what it takes to remove the constant voxels afterwards."""

    def __init__(self, parcellation: Parcellation, usable: Mask, frames: int) -> None:
        voxels = np.flatnonzero(usable & (parcellation.labels > 0))
        self.voxels = voxels[np.argsort(parcellation.labels[voxels], kind="stable")]
        self.regions = parcellation.labels[self.voxels].astype(np.intp) - 1
        self.occupied, self.starts = np.unique(self.regions, return_index=True)
        self.sizes = parcellation.sizes
        self.sums = np.zeros((frames, len(self.sizes)))
        self.first: Array | None = None
        self.varies = np.zeros(len(voxels), bool)
        self.ever_finite = np.zeros(len(voxels), bool)
        self.always_finite = np.ones(len(voxels), bool)

    def add(self, index: int, frame: Array, judge: bool) -> None:
        values = frame.take(self.voxels)
        finite = np.isfinite(values)
        values[~finite] = 0
        self.sums[index, self.occupied] = np.add.reduceat(values, self.starts, dtype=np.float64)
        if judge:
            if self.first is None:
                self.first = values
            self.varies |= values != self.first
            self.ever_finite |= finite
            self.always_finite &= finite

    def spoiled_voxels(self) -> Array:
        return self.voxels[self.ever_finite & ~self.always_finite]

    def means(self, min_coverage: float) -> RegionalSignals:
        counts = np.bincount(self.regions, self.varies, len(self.sizes))
        constants = 0 if self.first is None else np.bincount(self.regions, self.first * ~self.varies, len(self.sizes))
        coverage = np.minimum(counts / np.maximum(self.sizes, 1), 1)
        covered = (coverage >= min_coverage) & (counts > 0)
        return RegionalSignals((self.sums - constants) / np.where(covered, counts, np.nan), coverage)
