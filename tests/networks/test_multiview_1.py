import numpy as np
from scipy.linalg import fractional_matrix_power, logm
from scipy.stats import zscore

from fbnapp.networks.multiview_1 import three_networks
from tests.support import simulated_scan

SCAN = simulated_scan(np.random.default_rng(0)) * np.linspace(1, 2, 12)


def test_it_follows_the_definition():
    def shrunk(matrix):
        return 0.7 * matrix + 0.3 * np.eye(12)

    def unit(values):
        return values / np.linalg.norm(values, axis=-1, keepdims=True)

    z = zscore(SCAN)
    smooth = unit(np.array([z[max(frame - 1, 0) : frame + 2].sum(axis=0) for frame in range(100)]))
    even = unit(z) / np.sqrt(np.mean(unit(z) ** 2, axis=0))
    whitening, lagged = fractional_matrix_power(shrunk(even.T @ even / 100), -0.25), even[:-1].T @ even[1:]
    networks = [
        logm(shrunk(np.corrcoef(smooth.T))),
        logm(shrunk(np.cov(SCAN.T, ddof=0) / np.median(SCAN.std(axis=0)) ** 2)),
        whitening @ (lagged + lagged.T) @ whitening,
    ]
    roughness = np.log(1 - np.mean(z[:-1] * z[1:], axis=0))
    parts = [*(unit(n[np.triu_indices(12, 1)]) for n in networks), 0.1**0.5 * unit(roughness - roughness.mean())]
    np.testing.assert_allclose(three_networks(SCAN, 2), unit(np.concatenate(parts)), atol=1e-10)
