"""How many planted copies of real scans are found, and how many other people are called copies."""

import numpy as np
from scipy.signal import butter, sosfiltfilt

from benchmarks.cohorts import COHORTS, DATA, load_cohort
from benchmarks.measuring import print_table
from fbnapp.signals.signatures import matching_runs, signature

PLANTED = 50


def low_passed(scan, _):
    return sosfiltfilt(butter(3, 0.25, output="sos"), scan, axis=0)


def regressed(scan, regressors):
    design = np.column_stack([np.ones(len(scan)), regressors])
    return np.where(np.ptp(scan, axis=0) > 0, scan - design @ np.linalg.lstsq(design, scan)[0], 0)


CHANGES = {
    "Each region rescaled": lambda scan, rng: scan * rng.uniform(0.1, 10, scan.shape[1]),
    "Noise of half the signal's deviation": lambda scan, rng: scan + scan.std(axis=0) * rng.normal(0, 0.5, scan.shape),
    "Global signal regressed out": lambda scan, _: regressed(scan, scan.mean(axis=1)),
    "12 other regressors": lambda scan, rng: regressed(scan, low_passed(rng.normal(size=(len(scan), 12)), rng)),
    "Low-passed to a quarter of the band": low_passed,
    "First 30% cut off": lambda scan, _: scan[int(0.3 * len(scan)) :],
    "20% of frames censored": lambda scan, rng: np.where(rng.random((len(scan), 1)) < 0.2, np.nan, scan),
    "10% of frames deleted": lambda scan, rng: scan[rng.random(len(scan)) > 0.1],
}


def rows(cohorts):
    known = [np.array([signature(scan) for scan in cohort.scans]) for cohort in cohorts]
    pairs = (
        cohort.people["participant_id"].to_numpy()[matching_runs(own)]
        for cohort, own in zip(cohorts, known, strict=True)
    )
    yield "None planted: pairs found", *("; ".join(map(" = ".join, found)) or "none" for found in pairs)
    for title, change in CHANGES.items():
        cells, rng = [], np.random.default_rng(0)
        for cohort, own in zip(cohorts, known, strict=True):
            originals = rng.choice(len(own), PLANTED, replace=False)
            copies = np.array([signature(change(cohort.scans[row], rng)) for row in originals])
            copy, original = matching_runs(copies, own).T
            cells.append(f"{np.sum(originals[copy] == original)} of {PLANTED}")
        yield title, *cells


if __name__ == "__main__":
    names = [name for name in COHORTS if name != "NYU"]
    print_table(["The copy", *names], rows([load_cohort(DATA, name) for name in names]))
