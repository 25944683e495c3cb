"""What the guard against missing regions costs where they have nothing to do with the label."""

import numpy as np
from joblib import Parallel, delayed

from benchmarks.analyses import without_and_with_guard
from benchmarks.cohorts import DATA, load_cohort
from benchmarks.confounds import blanked
from benchmarks.measuring import print_table

DRAWS, REGIONS = 40, 116


def multiview(scans, tr, labels, sites=None):
    return [metrics["auc_within_site"] for metrics in without_and_with_guard("multiview", scans, tr, labels, sites)]


def coactivity(scans, tr, labels):
    both = without_and_with_guard("coactivity", scans, tr, labels, repeats=1)
    return [[metrics[name] for metrics in both] for name in ("sensitivity", "specificity")]


def small_study(nyu, seed, exposed):
    """Draw 80 people, of whom 16 lack one to three of the last regions."""
    rng = np.random.default_rng([seed, exposed])
    rows = rng.choice(len(nyu.scans), 80, replace=False)
    lost = [REGIONS - 1 - rng.choice(exposed, rng.integers(1, 4) * (place < 16), replace=False) for place in range(80)]
    scans = [blanked(nyu.scans[row], regions=regions) for row, regions in zip(rows, lost, strict=True)]
    labels = nyu.design.labels[rows]
    return [multiview(scans, 2, labels), *coactivity(scans, 2, labels)]


def rows():
    nyu, abide = load_cohort(DATA, "NYU"), load_cohort(DATA, "ABIDE")
    people = abide.people
    yield "ABIDE", "`multiview` AUC", *multiview(abide.scans, people["tr"], abide.design.labels, people["site"])
    for title, exposed in (("80 of NYU, gaps anywhere", REGIONS), ("80 of NYU, gaps in the cerebellum", 26)):
        means = np.mean(Parallel(-1)(delayed(small_study)(nyu, seed, exposed) for seed in range(DRAWS)), axis=0)
        for figure, pair in zip(
            ("`multiview` AUC", "`coactivity` sensitivity", "`coactivity` specificity"), means, strict=True
        ):
            yield title, figure, *pair


if __name__ == "__main__":
    print_table(["People", "Figure", "No guard", "With the guard"], rows())
