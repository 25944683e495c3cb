"""What the guard against missing regions costs where they have nothing to do with the label."""

import numpy as np
from joblib import Parallel, delayed

from benchmarks.cohorts import DATA, load_cohort
from benchmarks.confounds import blanked
from benchmarks.measuring import print_table
from fbnapp.learning import coverage
from fbnapp.learning.design import Design, Scheme
from fbnapp.learning.engine import Data
from fbnapp.learning.estimators import multiview_data
from fbnapp.learning.evaluation import evaluate
from fbnapp.learning.pipeline import Pipeline
from fbnapp.learning.ridge import Ridge
from fbnapp.networks.transformers import Coactivity
from fbnapp.signals import present_regions

DRAWS, REGIONS = 40, 116
KFOLD = Scheme("kfold", 10, 2)


def multiview(scans, trs, design):
    unguarded = Data.of(multiview_data(scans, trs, dropped=np.zeros(REGIONS, bool)).features)
    both = unguarded, multiview_data(scans, trs)
    return [evaluate(Ridge(data), design, KFOLD).metrics["auc_within_site"].value for data in both]


def coactivity(scans, design):
    missing = ~np.array([present_regions(scan) for scan in scans])
    kept = ~coverage.regions_to_drop(missing)
    gaps = coverage.gap_covariates(missing[:, kept])[:, coverage.gap_covariates_needed(missing[:, kept])]
    features = Coactivity(tr=2).transform
    both = Data.of(features(scans)), Data.of(features([scan[:, kept] for scan in scans]), gaps)
    found = [evaluate(Pipeline(data, "svm", 0.05, True), design, Scheme("kfold", 10, 1)).metrics for data in both]
    return [[metrics[name].value for metrics in found] for name in ("sensitivity", "specificity")]


def small_study(nyu, seed, exposed):
    """Draw 80 people, of whom 16 lack one to three of the last regions."""
    rng = np.random.default_rng([seed, exposed])
    rows = rng.choice(len(nyu.scans), 80, replace=False)
    lost = [REGIONS - 1 - rng.choice(exposed, rng.integers(1, 4) * (place < 16), replace=False) for place in range(80)]
    scans = [blanked(nyu.scans[row], regions=regions) for row, regions in zip(rows, lost, strict=True)]
    design = Design.of(nyu.design.labels[rows])
    return [multiview(scans, [2] * 80, design), *coactivity(scans, design)]


def rows():
    nyu, abide = load_cohort(DATA, "NYU"), load_cohort(DATA, "ABIDE")
    yield "ABIDE", "`multiview` AUC", *multiview(abide.scans, abide.people["tr"].tolist(), abide.design)
    for title, exposed in (("80 of NYU, gaps anywhere", REGIONS), ("80 of NYU, gaps in the cerebellum", 26)):
        means = np.mean(Parallel(-1)(delayed(small_study)(nyu, seed, exposed) for seed in range(DRAWS)), axis=0)
        for figure, pair in zip(
            ("`multiview` AUC", "`coactivity` sensitivity", "`coactivity` specificity"), means, strict=True
        ):
            yield title, figure, *pair


if __name__ == "__main__":
    print_table(["People", "Figure", "No guard", "With the guard"], rows())
