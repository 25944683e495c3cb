"""The features of the primary model: a slow and a fast network. Each is a function of one person's scan alone."""

import numpy as np

from fbnapp.arrays import Array, Network, Scan, Series
from fbnapp.networks.matrices import correlate, map_eigenvalues, unit_length, upper_triangle, with_missing
from fbnapp.signals.pooling import frames_per_step, kept_frames, moving_sum, present_runs, stack_kept, zscore

BANDS = ("slow", "fast")
SHRINKAGE = 0.6
DAMPED_ABOVE = 3
"""An eigenvalue of the correlation. A mode of this strength is worth three regions."""
DESCRIPTION = (
    "For the multiview features, each run's signals were z-scored and multiplied by f(C), for the person's correlation "
    f"matrix C and f(λ) = min(1, (λ/{DAMPED_ABOVE})^(-1/4)) on its eigenvalues. A step was the whole number of frames "
    "nearest to 2 s, and each frame was averaged with the others of the step that it began. A slow copy summed "
    "each frame with those a step before and after it, and a fast copy was the difference over a step; censored "
    "frames were left out of both. The features were the upper triangles "
    f"of the matrix logarithm of {1 - SHRINKAGE:g} R + {SHRINKAGE:g} I for each copy's correlation matrix R, "
    "scaled to equal norms and together to unit norm."
)


def multiview_features(scan: Scan, tr: float | None = None) -> Array:
    """Return the upper triangles of a slow and a fast network, as one unit vector.

    Each is the matrix logarithm of a shrunk correlation, which keeps the few strongest modes from drowning the
    rest. No rescaling of a region's signal changes them. Entries of missing regions are NaN.

    Parameters
    ----------
    scan : (frames, regions), or a list of such runs
    tr : float, optional
        Seconds between frames. Without it, a step of two seconds is taken to be one frame.

    Returns
    -------
    features : (2 * edges,)
        Each network has ``regions * (regions - 1) / 2`` edges, in the order of :func:`upper_triangle`.
    """
    runs, present = present_runs(scan)
    step = frames_per_step(tr)
    standard = [zscore(run) for run in runs]
    damping = map_eigenvalues(correlate(stack_kept(standard)), _damping)
    # Averaging over a step gives a short TR the content of a long one, and keeps its noise out of the fast band.
    coarse = [_mean_over_step(run @ damping, step) for run in standard]
    slow = [moving_sum(run, [-step, 0, step]) for run in coarse]
    fast = [run[step:] - run[:-step] for run in coarse]  # NaN if either frame is censored
    edges = [unit_length(upper_triangle(with_missing(_log_correlation(band), present))) for band in (slow, fast)]
    return np.concatenate(edges) / np.sqrt(len(BANDS))


def by_connection(values: Array) -> Array:
    """Average values, given for each multiview feature along the first axis, over the two networks."""
    return values.reshape(len(BANDS), -1, *values.shape[1:]).mean(axis=0)


def _damping(eigenvalues: Array) -> Array:
    return (np.maximum(eigenvalues, DAMPED_ABOVE) / DAMPED_ABOVE) ** -0.25


def _mean_over_step(run: Series, step: int) -> Series:
    counts = moving_sum(np.where(kept_frames(run), 1.0, np.nan)[:, None], range(step))
    return moving_sum(run, range(step)) / counts


def _log_correlation(runs: list[Series]) -> Network:
    frames = stack_kept(runs)
    if len(frames) < 2:  # censoring has left no two frames a step apart
        return np.zeros((frames.shape[1],) * 2)
    return map_eigenvalues(correlate(frames), lambda values: np.log((1 - SHRINKAGE) * values + SHRINKAGE))
