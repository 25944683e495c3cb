import numpy as np
import pytest
from scipy.linalg import logm
from scipy.stats import zscore

from fbnapp.networks import multiview_features
from fbnapp.networks.multiview import by_connection
from tests.support import simulated_scan

RNG = np.random.default_rng(0)
SCAN = simulated_scan(RNG) + RNG.normal(size=(100, 1)) * 2


def by_the_definition(runs, step):
    """Go through the frames one at a time. A censored one is ``None``."""
    runs = [zscore(run, nan_policy="omit") for run in runs]
    frames = np.vstack(runs)
    values, vectors = np.linalg.eigh(np.corrcoef(frames[~np.isnan(frames[:, 0])].T))
    damping = vectors @ np.diag(np.minimum(1, (values / 3) ** -0.25)) @ vectors.T
    slow, fast = [], []
    for run in runs:
        kept = {t: frame @ damping for t, frame in enumerate(run) if not np.isnan(frame[0])}
        coarse = {t: np.mean([kept[u] for u in range(t, t + step) if u in kept], axis=0) for t in kept}
        slow += [sum(coarse[u] for u in (t - step, t, t + step) if u in kept) for t in kept]
        fast += [coarse[t + step] - coarse[t] for t in kept if t + step in kept]
    edges = [
        logm(0.4 * np.corrcoef(np.transpose(band)) + 0.6 * np.eye(12))[np.triu_indices(12, 1)] for band in (slow, fast)
    ]
    return np.concatenate([own / np.linalg.norm(own) for own in edges]) / np.sqrt(2)


@pytest.mark.parametrize(("tr", "step"), [(None, 1), (3, 1), (0.72, 3)])
@pytest.mark.parametrize("censored", [[], [0, 7, 8, 30, 32, 99]])
@pytest.mark.parametrize("runs", [1, 2])
def test_it_follows_the_definition(tr, step, censored, runs):
    scan = SCAN.copy()
    scan[censored] = np.nan
    parts = np.array_split(scan, runs)
    np.testing.assert_allclose(multiview_features(parts, tr), by_the_definition(parts, step), atol=1e-10)


def test_no_rescaling_of_a_region_in_a_run_changes_it():
    runs = np.array_split(SCAN, 2)
    rescaled = [run * RNG.lognormal(0, 2, 12) + RNG.normal(0, 100, 12) for run in runs]
    np.testing.assert_allclose(multiview_features(rescaled, 2), multiview_features(runs, 2), atol=1e-9)


def test_a_short_tr_gives_the_fast_network_of_a_long_one_despite_its_noise():
    signal = np.repeat(simulated_scan(RNG, 1500), 4, axis=0)
    noisy = signal + RNG.normal(size=signal.shape)
    expected = multiview_features(noisy.reshape(-1, 4, 12).mean(axis=1), 2)
    assert np.corrcoef(multiview_features(noisy, 0.5), expected)[0, 1] > 0.99


def test_a_run_with_every_second_frame_censored_has_no_fast_network():
    scan = np.where(np.arange(100)[:, None] % 2, np.nan, SCAN)
    slow, fast = multiview_features(scan, 2).reshape(2, -1)
    assert slow.all()
    assert not fast.any()


def test_a_missing_region_is_nan_in_both_networks():
    assert np.isnan(multiview_features(np.insert(SCAN, 2, np.nan, axis=1))).sum() == 2 * 12


def test_values_are_averaged_over_the_two_networks():
    np.testing.assert_allclose(by_connection(np.r_[1, 2, 3, 3, 6, 9]), [2, 4, 6])
