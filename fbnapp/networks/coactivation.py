"""Multi-scale co-activity (Zhang et al. 2019)."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from fbnapp.arrays import Array, Mask, Scan, Series
from fbnapp.networks.matrices import with_missing
from fbnapp.signals.pooling import frames_per_step, kept_frames, lagged_products, present_runs

Intervals: TypeAlias = Sequence[tuple[int, int]]

ETA = 1.0
INTERVALS = ((0, 0), (1, 1), (2, 2), (3, 12))


def coactivity(scan: Scan, tr: float | None = None, eta: float = ETA, intervals: Intervals = INTERVALS) -> Array:
    """Return how often one region is active and another follows, as (intervals, earlier region, later region).

    A region is active at ``eta`` standard deviations above its mean. Each interval sums its lags,
    which count steps of about two seconds. The tensor sums to 1.

    Parameters
    ----------
    scan : (frames, regions), or a list of such runs
    tr : float, optional
        Seconds between frames. Without it, a step of two seconds is taken to be one frame.
    eta : float
        The threshold of activity, in standard deviations.
    intervals : list of (first, last)
        The lags of each interval, in steps, with both ends included.

    Returns
    -------
    tensor : (intervals, regions, regions)
        NaN for missing regions.

    References
    ----------
    Zhang et al. (2019), https://doi.org/10.3389/fnins.2019.00197
    """
    runs, present = present_runs(scan)
    active = [_activity(run, eta) for run in runs]
    step = frames_per_step(tr)
    tensor = np.array(
        [sum(lagged_products(active, lag * step) for lag in range(first, last + 1)) for first, last in intervals]
    )
    if not tensor.any():
        raise ValueError(f"No region is ever active at eta = {eta:g}.")
    return with_missing(tensor / tensor.sum(), present)


def coactivity_features(tensor: Array, intervals: Intervals = INTERVALS) -> Array:
    """Flatten the tensor. The simultaneous interval is symmetric, so only its upper triangle is taken.

    Parameters
    ----------
    tensor : (intervals, regions, regions)
        From :func:`coactivity`.
    intervals : list of (first, last)
        Those that the tensor was made with.

    Returns
    -------
    features : (features,)
        Interval by interval, and row by row.

    References
    ----------
    Zhang et al. (2019), https://doi.org/10.3389/fnins.2019.00197
    """
    return tensor[distinct_entries(tensor.shape[-1], intervals)]


def distinct_entries(regions: int, intervals: Intervals) -> Mask:
    """Mark the entries of the tensor that are features."""
    everything = np.ones((regions, regions), bool)
    return np.array([np.triu(everything, 1) if last == 0 else everything for _, last in intervals])


def interval_name(interval: tuple[int, int]) -> str:
    """Return what file names and tables call an interval of lags."""
    return f"lag{interval[0]}to{interval[1]}"


def _activity(run: Series, eta: float) -> Series:
    kept = kept_frames(run)
    threshold = run[kept].mean(axis=0) + eta * run[kept].std(axis=0, ddof=1)
    return np.where(kept[:, None], run >= threshold, np.nan).astype(np.float32)  # counts are exact in single precision
