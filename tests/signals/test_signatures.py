import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

from benchmarks.cohorts import load_cohort
from fbnapp.networks import pearson, upper_triangle
from fbnapp.signals.signatures import matching_runs, signature
from tests.support import simulated_scan


def blanked(scan, frames=(), regions=()):
    scan = scan.copy()
    scan[list(frames)] = scan[:, list(regions)] = np.nan
    return scan


CHANGES = {
    "rescaled": lambda scan, rng: 100 + scan * rng.uniform(0.1, 50, scan.shape[1]),
    "noisier": lambda scan, rng: scan + rng.normal(0, 0.5, scan.shape) * scan.std(axis=0),
    "cut at both ends": lambda scan, _: scan[10:-15],
    "smoothed": lambda scan, _: gaussian_filter1d(scan, 1, axis=0),
    "without the global signal": lambda scan, _: scan - scan.mean(axis=1, keepdims=True),
    "censored": lambda scan, rng: blanked(scan, frames=rng.choice(len(scan), 20), regions=[1]),
    "scrubbed": lambda scan, _: np.delete(scan, [20, 21, 22, 70, 71], axis=0),
}


@pytest.mark.parametrize("regions", [9, 60])
@pytest.mark.parametrize("change", CHANGES)
def test_a_copy_is_found_and_people_who_only_share_a_network_are_not(change, regions):
    rng = np.random.default_rng(0)
    scans = [simulated_scan(rng, 120, regions, coupling=4) for _ in range(40)]
    signatures = np.array([signature(scan) for scan in [*scans, CHANGES[change](scans[7], rng)]])
    assert matching_runs(signatures).tolist() == [[7, 40]]
    assert matching_runs(signatures[38:], signatures[:38]).tolist() == [[2, 7]]


def test_people_who_lack_the_same_regions_are_no_copies():
    rng = np.random.default_rng(0)
    scans = [blanked(simulated_scan(rng), regions=range(7) if number < 3 else ()) for number in range(30)]
    assert not matching_runs(np.array([signature(scan) for scan in scans])).size


def test_copies_are_found_across_blocks_of_a_large_study():
    signatures = np.random.default_rng(0).choice(np.int8([-1, 1]), (2100, 800))
    signatures[[1500, 2099]] = signatures[[3, 1030]]
    assert matching_runs(signatures).tolist() == [[3, 1500], [1030, 2099]]


def test_a_signature_does_not_predict_the_network():
    rng = np.random.default_rng(0)
    scans = [simulated_scan(rng, coupling=3 * (number % 2)) for number in range(400)]
    signatures = np.array([signature(scan) for scan in scans], float)
    edges = np.array([upper_triangle(pearson(scan)) for scan in scans])
    edges -= edges.mean(axis=0)
    rebuilt = signatures[300:] @ np.linalg.lstsq(signatures[:300], edges[:300])[0]
    assert abs(np.corrcoef(rebuilt.ravel(), edges[300:].ravel())[0, 1]) < 0.1


def test_abide_holds_one_pair_of_copies_and_cni_none(real_data):
    abide, cni = load_cohort(real_data, "ABIDE"), load_cohort(real_data, "CNI")
    identifiers = np.r_[abide.people["participant_id"], cni.people["participant_id"]]
    pairs = matching_runs(np.array([signature(scan) for scan in abide.scans + cni.scans]))
    assert identifiers[pairs].tolist() == [["sub-0050578", "sub-0050602"]]
