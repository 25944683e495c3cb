"""The features of the primary model. Each is a function of one person's scan alone."""

import numpy as np

from fbnapp.arrays import Array, Network, Scan, Series
from fbnapp.networks.matrices import correlate, map_eigenvalues, upper_triangle, with_missing
from fbnapp.signals.pooling import frames_per_step, kept_frames, lagged_products, present_runs, stack_kept, zscore

SHRINKAGE = 0.3
NETWORK_NAMES = ("slow", "covariance", "lagged")
NETWORK_VIEWS = len(NETWORK_NAMES)
AUTOCORRELATION_WEIGHT = 0.1
DESCRIPTION = (
    f"The multiview features had four parts. With S(C) = {1 - SHRINKAGE:g} C + {SHRINKAGE:g} I and a step of 2 s, "
    "the first was the matrix logarithm of S(C) for the correlation C of the z-scored signals, after each frame was "
    "summed with those within a step and scaled to unit norm. The second was that for the covariance of the signals "
    "in units of the median region's standard deviation. The third was the symmetrised correlation at a lag of one "
    "step between frames of unit norm, multiplied on both sides by S(C) to the power -1/4, for their correlation C "
    "at no lag. The fourth was the logarithm of 1 less each region's autocorrelation at one step, centred over "
    "regions. Each part, without the diagonal, was scaled to unit norm, the fourth to a squared norm of "
    f"{AUTOCORRELATION_WEIGHT:g}, and then the whole to unit norm."
)


def multiview_features(scan: Scan, tr: float | None = None) -> Array:
    """Return the upper triangles of three networks, then each region's autocorrelation, as one unit vector.

    The networks are the logarithm of the slow correlation, the logarithm of the covariance, and the
    partly whitened covariance at a lag of two seconds. Logarithms and whitening keep the few
    strongest modes from drowning the rest. Entries of missing regions are NaN.

    Parameters
    ----------
    scan : (frames, regions), or a list of such runs
    tr : float, optional
        Seconds between frames. Without it, a step of two seconds is taken to be one frame.

    Returns
    -------
    features : (3 * edges + regions,)
        Each network has ``regions * (regions - 1) / 2`` edges, in the order of :func:`upper_triangle`.
    """
    runs, present = present_runs(scan)
    step = frames_per_step(tr)
    standard = [zscore(run) for run in runs]
    networks = [_slow_correlation(standard, step), _covariance(runs), _lagged_covariance(standard, step)]
    roughness = np.full(len(present), np.nan)
    roughness[present] = np.log(np.maximum(1 - np.diag(lagged_products(standard, step)), 0.01))

    edges = [_unit(upper_triangle(with_missing(network, present))) for network in networks]
    regional = np.sqrt(AUTOCORRELATION_WEIGHT) * _unit(roughness - np.nanmean(roughness))
    return np.concatenate([*edges, regional]) / np.sqrt(NETWORK_VIEWS + AUTOCORRELATION_WEIGHT)


def by_connection(values: Array) -> Array:
    """Average values, given for each multiview feature along the first axis, over the three networks."""
    regions = round(np.sqrt(2 * len(values) / NETWORK_VIEWS))
    return values[:-regions].reshape(NETWORK_VIEWS, -1, *values.shape[1:]).mean(axis=0)


def _slow_correlation(runs: list[Series], step: int) -> Network:
    smooth = [_equalise_frames(_moving_sum(run, step)) for run in runs]
    return map_eigenvalues(correlate(stack_kept(smooth)), lambda values: np.log(_shrunk(values)))


def _covariance(runs: list[Series]) -> Network:
    """Keep the regions' amplitudes, relative to the run's median region."""
    kept = [run[kept_frames(run)] for run in runs]
    frames = np.vstack([(run - run.mean(axis=0)) / np.median(run.std(axis=0)) for run in kept])
    return map_eigenvalues(frames.T @ frames / len(frames), lambda values: np.log(_shrunk(values)))


def _lagged_covariance(runs: list[Series], step: int) -> Network:
    even = [_equalise_frames(run) for run in runs]
    covariance, lagged = lagged_products(even, 0), lagged_products(even, step)
    spread = np.sqrt(np.outer(np.diag(covariance), np.diag(covariance)))
    whitening = map_eigenvalues(covariance / spread, lambda values: _shrunk(values) ** -0.25)
    return whitening @ ((lagged + lagged.T) / spread) @ whitening


def _shrunk(eigenvalues: Array) -> Array:
    return (1 - SHRINKAGE) * np.maximum(eigenvalues, 0) + SHRINKAGE


def _moving_sum(run: Series, reach: int) -> Series:
    """Add to each kept frame the kept frames within reach."""
    padded = np.pad(np.nan_to_num(run), ((reach, reach), (0, 0)))
    total = np.lib.stride_tricks.sliding_window_view(padded, 2 * reach + 1, axis=0).sum(axis=-1)
    return np.where(kept_frames(run)[:, None], total, np.nan)


def _equalise_frames(run: Series) -> Series:
    """Give every frame the same weight, so that a few large ones, often motion, do not decide the network."""
    return run / np.maximum(np.linalg.norm(run, axis=1, keepdims=True), 1e-12)


def _unit(values: Array) -> Array:
    """Scale to the length 1 that the vector would have with nothing missing."""
    return values / max(np.sqrt(np.nanmean(values**2) * len(values)), 1e-12)
