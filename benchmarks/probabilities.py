"""Do the primary model's out-of-fold probabilities come true, and does its threshold reach 90% specificity?"""

import numpy as np

import fbnapp
from benchmarks.cohorts import COHORTS, DATA, load_cohort
from benchmarks.measuring import print_table
from fbnapp.learning.calibration import by_fifths

SHUFFLES = 5


def figures(cohort, labels):
    """Return the mean gap over fifths, the mean distance from the base rate, and three metrics."""
    people = cohort.people.assign(diagnosis=np.where(labels, "patient", "control"))
    results = fbnapp.analyse(fbnapp.Study(cohort.scans, people, "tr"), models=["multiview"], n_permutations=0)
    rows, metrics = results.predictions, results.metrics.set_index("metric")["value"]
    said, observed = by_fifths(rows["probability"].to_numpy(), (rows["label"] == "patient").to_numpy())
    spread = np.abs(rows["probability"] - np.mean(labels)).mean()
    return (
        np.abs(said - observed).mean(),
        spread,
        *metrics[["brier", "sensitivity_at_90_specificity", "specificity_reached"]],
    )


def rows():
    rng = np.random.default_rng(0)
    for name in COHORTS:
        cohort = load_cohort(DATA, name)
        labels = cohort.design.labels
        yield name, "True", *figures(cohort, labels)
        yield name, "Random", *np.mean([figures(cohort, rng.permutation(labels)) for _ in range(SHUFFLES)], axis=0)


if __name__ == "__main__":
    header = ["Cohort", "Labels", "Gap over fifths", "From the base rate", "Brier", "Sensitivity", "Specificity"]
    print_table(header, rows())
