"""The primary model beside nilearn's tangent pipeline, on the same 5 x 10 folds."""

import numpy as np
from joblib import cpu_count

from benchmarks.analyses import primary_data
from benchmarks.baselines import tangent_scores
from benchmarks.cohorts import COHORTS, DATA, load_cohort
from benchmarks.measuring import print_table
from fbnapp.learning.engine import Data
from fbnapp.learning.estimators import covariances
from fbnapp.learning.evaluation import evaluate
from fbnapp.learning.metrics import all_metrics
from fbnapp.learning.ridge import RidgeFitter
from fbnapp.learning.tangent import TangentFitter
from fbnapp.learning.uncertainty import difference


def rows():
    gains = []
    for name in COHORTS:
        cohort = load_cohort(DATA, name)
        design = cohort.design
        ours = evaluate(RidgeFitter(primary_data(cohort.scans, cohort.people["tr"])), design)
        scores = np.array([tangent_scores(cohort.scans, design.labels, folds, -1) for folds in ours.folds])
        theirs = all_metrics(scores[..., None], design, ours.folds, pooled=False)["auc"]
        gain = difference(ours.metrics["auc"], theirs, design)
        z_scored = evaluate(TangentFitter(Data.of(covariances(cohort.scans))), design, workers=cpu_count())
        gains.append((z_scored.metrics["auc"].value, theirs.value, ours.metrics["auc"].value, gain.value))
        yield name, len(design), *gains[-1], f"{gain.low:.3f} to {gain.high:.3f}"
    yield "Mean", "", *np.mean(gains, axis=0), ""


if __name__ == "__main__":
    print_table(["Cohort", "People", "`tangent`", "nilearn", "`multiview`", "Gain", "95% interval"], rows())
