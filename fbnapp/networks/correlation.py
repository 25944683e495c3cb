"""Networks made of correlations."""

import numpy as np

from fbnapp.arrays import Network, Scan
from fbnapp.networks.matrices import correlate, with_missing
from fbnapp.signals import pool


def pearson(scan: Scan) -> Network:
    """Correlate the regions' signals, with no shrinkage.

    Parameters
    ----------
    scan : (frames, regions), or a list of such runs

    Returns
    -------
    network : (regions, regions)
        Symmetric, with NaN for missing regions.
    """
    frames, present = pool(scan)
    return with_missing(correlate(frames), present)


def high_order(scan: Scan) -> Network:
    """Correlate the regions' connectivity profiles ("correlation's correlation").

    Parameters
    ----------
    scan : (frames, regions), or a list of such runs

    Returns
    -------
    network : (regions, regions)
        Symmetric, with NaN for missing regions.

    References
    ----------
    Wang et al. (2023), https://doi.org/10.3390/jpm13020251
    """
    frames, present = pool(scan)
    return with_missing(correlate(correlate(frames)), present)


def ledoit_wolf(scan: Scan) -> Network:
    """Shrink the correlation towards the identity, by the amount that Ledoit and Wolf (2004) derive.

    Parameters
    ----------
    scan : (frames, regions), or a list of such runs

    Returns
    -------
    network : (regions, regions)
        Symmetric, with NaN for missing regions.

    References
    ----------
    Ledoit and Wolf (2004), A well-conditioned estimator for large-dimensional covariance matrices.
    """
    frames, present = pool(scan)
    correlation, identity = correlate(frames), np.eye(frames.shape[1])
    sampling_error = (np.mean(np.sum(frames**2, axis=1) ** 2) - np.sum(correlation**2)) / len(frames)
    distance = np.sum((correlation - identity) ** 2)
    shrinkage = 1.0 if sampling_error >= distance else sampling_error / distance
    return with_missing((1 - shrinkage) * correlation + shrinkage * identity, present)
