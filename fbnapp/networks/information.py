"""Mutual information between all pairs of regions, from one matrix product."""

import numpy as np

from fbnapp.arrays import Array, Network, Scan, Series
from fbnapp.networks.matrices import with_missing
from fbnapp.signals import pool

BINS = 6
_REGIONS_AT_ONCE = 24  # keeps the joint counts in the processor's cache


def mutual_information(scan: Scan, bins: int = BINS) -> Network:
    """Return the plug-in estimate in nats, with each region cut into bins of equal frequency.

    Parameters
    ----------
    scan : (frames, regions), or a list of such runs
    bins : int
        How many bins each region's signal is cut into.

    Returns
    -------
    network : (regions, regions)
        Symmetric, with NaN for missing regions.

    References
    ----------
    Wang et al. (2023), https://doi.org/10.3390/jpm13020251
    """
    frames, present = pool(scan)
    count, regions = frames.shape
    in_bin = (_equal_frequency_bins(frames, bins).T[:, None] == np.arange(bins)[:, None]).astype(np.float32)
    share = np.arange(count + 1) / count
    surprise = -share * np.log(np.where(share > 0, share, 1))

    joint_entropy = np.zeros((regions, regions))
    for start in range(0, regions, _REGIONS_AT_ONCE):
        block = in_bin[start : start + _REGIONS_AT_ONCE]
        counts = block.reshape(-1, count) @ in_bin[start:].reshape(-1, count).T
        by_bin = surprise.take(counts.astype(np.intp)).reshape(len(block), bins, -1).sum(axis=1)
        joint_entropy[start : start + len(block), start:] = by_bin.reshape(len(block), -1, bins) @ np.ones(bins)
    joint_entropy = np.triu(joint_entropy) + np.triu(joint_entropy, 1).T

    entropy = np.diag(joint_entropy)
    return with_missing(np.maximum(entropy[:, None] + entropy - joint_entropy, 0), present)


def _equal_frequency_bins(frames: Series, bins: int) -> Array:
    """Return ``(rank - 1) * bins // frames``, where ties share their lowest rank."""
    last_of_bin = (np.arange(1, bins) * len(frames) - 1) // bins
    return (frames > np.sort(frames, axis=0)[last_of_bin, None]).sum(axis=0)
