"""The features of the primary model of version 0.1.0, which its saved models need. Never change them."""

import numpy as np

from fbnapp.arrays import Array, Network, Scan, Series
from fbnapp.networks.matrices import correlate, map_eigenvalues, unit_length, upper_triangle, with_missing
from fbnapp.signals.pooling import (
    frames_per_step,
    kept_frames,
    lagged_products,
    moving_sum,
    present_runs,
    stack_kept,
    zscore,
)

SHRINKAGE = 0.3
NETWORK_VIEWS = 3
AUTOCORRELATION_WEIGHT = 0.1


def three_networks(scan: Scan, tr: float | None) -> Array:
    """Return the upper triangles of three networks, then each region's autocorrelation, as one unit vector.

    The networks are the logarithm of the slow correlation, the logarithm of the covariance, and the
    partly whitened covariance at a lag of two seconds. Entries of missing regions are NaN.
    """
    runs, present = present_runs(scan)
    step = frames_per_step(tr)
    standard = [zscore(run) for run in runs]
    networks = [_slow_correlation(standard, step), _covariance(runs), _lagged_covariance(standard, step)]
    roughness = np.full(len(present), np.nan)
    roughness[present] = np.log(np.maximum(1 - np.diag(lagged_products(standard, step)), 0.01))

    edges = [unit_length(upper_triangle(with_missing(network, present))) for network in networks]
    regional = np.sqrt(AUTOCORRELATION_WEIGHT) * unit_length(roughness - np.nanmean(roughness))
    return np.concatenate([*edges, regional]) / np.sqrt(NETWORK_VIEWS + AUTOCORRELATION_WEIGHT)


def _slow_correlation(runs: list[Series], step: int) -> Network:
    smooth = [_equalise_frames(moving_sum(run, range(-step, step + 1))) for run in runs]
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


def _equalise_frames(run: Series) -> Series:
    """Give every frame the same weight, so that a few large ones, often motion, do not decide the network."""
    return run / np.maximum(np.linalg.norm(run, axis=1, keepdims=True), 1e-12)
