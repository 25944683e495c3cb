import numpy as np
import pytest

from fbnapp.networks import VIEWS, fuse, fused_network, joint_embedding
from fbnapp.networks.fusion import NoComponentError
from tests.support import simulated_scan


def embedding_as_defined(views, alpha, rank, rounds=100):
    values, vectors = np.linalg.eigh(sum(views))
    p = vectors[:, np.argsort(-np.abs(values))[:rank]]
    for _ in range(rounds):
        u, s, vt = np.linalg.svd(p, full_matrices=False)
        shrink = np.outer(s, s) / (np.outer(s, s) ** 2 + alpha)
        cores = [vt.T @ (shrink * (u.T @ a @ u)) @ vt for a in views]
        numerator = sum(a @ p @ r.T + a.T @ p @ r for a, r in zip(views, cores, strict=True))
        denominator = sum(r @ p.T @ p @ r.T + r.T @ p.T @ p @ r for r in cores) + alpha * np.eye(rank)
        previous, p = p, numerator @ np.linalg.inv(denominator)
        if np.linalg.norm(p @ p.T - previous @ previous.T) < 1e-4 * np.linalg.norm(p @ p.T):
            break
    return p


@pytest.fixture(scope="module")
def views():
    scan = simulated_scan(np.random.default_rng(0), regions=40)
    return [view.threshold(view.estimate(scan, view.default), view.default) for view in VIEWS.values()]


@pytest.mark.parametrize(("alpha", "rank"), [(0.01, 10), (1, 40), (10, 20)])
def test_it_follows_the_definition(views, alpha, rank):
    expected = embedding_as_defined(views, alpha, rank)
    np.testing.assert_allclose(fuse(views, alpha, rank), expected @ expected.T, atol=1e-6)


@pytest.mark.parametrize(("alpha", "rank"), [(0.001, 40), (1, 40), (10, 20)])
def test_a_draft_is_the_definition_cut_short(views, alpha, rank):
    expected = embedding_as_defined(views, alpha, rank, rounds=15)
    expected = expected @ expected.T
    assert np.linalg.norm(fuse(views, alpha, rank, draft=True) - expected) < 0.002 * np.linalg.norm(expected)


def test_the_defaults_scale_with_the_atlas(views):
    np.testing.assert_array_equal(fuse(views), fuse(views, 10 * (40 / 116) ** (4 / 3), 40))


def test_the_other_output_correlates_the_embedded_regions(views):
    expected = np.corrcoef(joint_embedding(np.array(views)))
    np.testing.assert_allclose(fuse(views, output="correlation"), expected, atol=1e-9)


def test_it_recovers_a_planted_low_rank_tensor():
    rng = np.random.default_rng(0)
    planted = np.linalg.qr(rng.normal(size=(30, 3)))[0]
    cores, noise = 5 * rng.normal(size=(4, 3, 3)), 0.02 * rng.normal(size=(4, 30, 30))
    tensor = planted @ cores @ planted.T + noise
    found, strengths, _ = np.linalg.svd(joint_embedding(tensor + tensor.swapaxes(1, 2), alpha=1, rank=10))
    assert (strengths > 1e-3).sum() == 3
    assert np.linalg.svd(planted.T @ found[:, :3])[1].min() > 0.999


def test_white_noise_has_no_fused_network():
    with pytest.raises(NoComponentError):
        fused_network(np.random.default_rng(0).normal(size=(2000, 20)))
