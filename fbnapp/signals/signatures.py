"""Know a run again by its signals, whatever its name.

Which of two regions happens to lead the other, at each lag, is almost pure chance in a run of a few
minutes. So different runs agree in about half of these directions, even two of one person, while a
copy agrees in most. Directions survive rescaling, filtering, censoring and dropped frames. They say
nothing of how strongly regions are connected, so no network can be rebuilt from them.
"""

import numpy as np

from fbnapp.arrays import Array, Indices, Series
from fbnapp.signals.pooling import kept_frames, present_regions, zscore

_CHANNELS = 32
_WANTED_LENGTH = 6000
_LONGEST_LAG = 48
_LEAST_AGREEMENT, _CERTAIN_AGREEMENT = 0.25, 0.9
_DEVIATIONS = 8
"""How far a copy lies beyond chance. A study of 50,000 has 10^9 pairs, the largest of which reaches about 6."""
_MAD_TO_DEVIATION = 1.4826
_RUNS_AT_ONCE = 1024


def signature(run: Series) -> Array:
    """Return +1 or -1 for each pair of channels and each lag, by which one leads, or 0 if one has no signal."""
    channels = _channels(run)
    first, second = np.triu_indices(channels.shape[1], 1)
    leads = []
    for lag in range(1, min(_WANTED_LENGTH // len(first), _LONGEST_LAG) + 1):
        products = channels[:-lag].T @ channels[lag:]
        leads.append(products[first, second] - products[second, first])
    return np.sign(np.concatenate(leads).round(9)).astype(np.int8)


def matching_runs(these: Array, those: Array | None = None) -> Indices:
    """Return (pairs, 2): the rows of these signatures and of those that are one run. By default, both are of these."""
    others = these if those is None else those
    threshold = _threshold(these if those is None else np.vstack([these[: _RUNS_AT_ONCE // 2], those]))
    pairs = []
    for row in range(0, len(these), _RUNS_AT_ONCE):
        for column in range(row if those is None else 0, len(others), _RUNS_AT_ONCE):
            agreement = _agreement(these[row : row + _RUNS_AT_ONCE], others[column : column + _RUNS_AT_ONCE])
            pairs.append(np.argwhere(agreement > threshold) + np.array([row, column]))
    found = np.vstack(pairs)
    return found[found[:, 0] < found[:, 1]] if those is None else found


def _channels(run: Series) -> Array:
    """Sum the regions into a few channels, in which no mode and no frame outweighs the others. Gaps become zeros."""
    present, regions = present_regions(run), run.shape[1]
    standard = np.zeros(run.shape)
    standard[:, present] = zscore(np.asarray(run[:, present], float))
    standard[~kept_frames(run)] = 0
    channel_of_region = np.arange(regions) % _CHANNELS
    channels = standard @ (channel_of_region[:, None] == np.arange(min(regions, _CHANNELS)))

    variances, modes = np.linalg.eigh(channels.T @ channels)
    channels = channels @ (modes / np.sqrt(np.maximum(variances / variances.mean(), 1))) @ modes.T
    return channels / np.maximum(np.linalg.norm(channels, axis=1, keepdims=True), 1e-12)


def _agreement(these: Array, those: Array) -> Array:
    """Return the cosine between each of these signatures and each of those: 0 by chance, and 1 for an exact copy."""
    these, those = these.astype(np.float32), those.astype(np.float32)
    lengths = np.outer(np.linalg.norm(these, axis=1), np.linalg.norm(those, axis=1))
    return these @ those.T / np.maximum(lengths, 1)


def _threshold(signatures: Array) -> float:
    """Measure chance in the runs at hand. It is wider in a small atlas, and higher where people watched one film."""
    sample = signatures[:_RUNS_AT_ONCE]
    chance = _agreement(sample, sample)[np.triu_indices(len(sample), 1)]
    chance = chance[chance < _CERTAIN_AGREEMENT]
    if not chance.size:
        return _CERTAIN_AGREEMENT
    centre = np.median(chance)
    deviation = max(_MAD_TO_DEVIATION * np.median(np.abs(chance - centre)), signatures.shape[1] ** -0.5)
    return float(np.clip(centre + _DEVIATIONS * deviation, _LEAST_AGREEMENT, _CERTAIN_AGREEMENT))
