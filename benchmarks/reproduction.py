"""The papers' tables on ABIDE's NYU site, by leave-one-out, and what selection before validation does."""

import tempfile
from pathlib import Path

import numpy as np
from sklearn.feature_selection import SelectFpr

from benchmarks.cohorts import DATA, load_cohort, write_as_xcpd
from benchmarks.measuring import fbnapp_cost, print_table
from fbnapp.learning.classifiers import CLASSIFIERS
from fbnapp.learning.design import Design, Scheme
from fbnapp.learning.engine import Data
from fbnapp.learning.evaluation import evaluate
from fbnapp.learning.learners import Context
from fbnapp.learning.selection import P_GRID, SelectionLearner
from fbnapp.networks.transformers import Coactivity
from tests.support import read_tsv

FOUR = ["accuracy", "sensitivity", "specificity", "auc"]


def group(data, output, name, *options):
    quick = "--cv", "loo", "--n-permutations", 0, "--no-reports"
    fbnapp_cost(data, output, "group", *quick, "--analysis-name", name, *options)
    return output / "group" / name


def fusion_paper(data, output):
    table = read_tsv(group(data, output, "ablations", "--models", "fusion", "--ablations") / "ablations.tsv")
    distances = table[table["metric"] == "interclass_distance"]
    print_table(distances["features"], [[f"{value:.2f}" for value in distances["value"]]])
    methods = table[table["analysis"] == "method"].pivot_table("value", ["features", "p_threshold"], "metric")
    rows = (
        [name, *("{:.3f}, {:.3f}".format(*methods.loc[(name, p), ["accuracy", "auc"]]) for p in P_GRID)]
        for name in distances["features"]
    )
    print_table(["Accuracy, AUC", *(f"p < {p}" for p in P_GRID)], rows)
    subsets = table.query("analysis == 'subset' and metric == 'accuracy'")
    means = subsets.assign(count=subsets["views"].str.count("[+]") + 1).pivot_table("value", "features", "count")
    print_table(["Mean accuracy", "Two views", "Three", "Four"], means.itertuples())


def coactivity_paper(data, output):
    def rows():
        for classifier in CLASSIFIERS:
            models = ["pearson", "coactivity", "coactivity-js"] * (classifier == "svm") + ["coactivity-pearson"]
            folder = group(
                data, output, classifier, "--models", *models, "--classifier", classifier, "--p-threshold", 0.05
            )
            metrics = read_tsv(folder / "metrics.tsv").pivot_table("value", "model", "metric")
            yield from ([model, classifier, *metrics.loc[model, FOUR]] for model in models)

    print_table(["Model", "Classifier", *FOUR], rows())


def leakage(cohort, shuffles=5):
    features, rng = np.nan_to_num(Coactivity(tr=2).transform(cohort.scans)), np.random.default_rng(0)
    found = {"inside each training fold": [], "on everyone, before cross-validation": []}
    for _ in range(shuffles):
        design = Design.of(rng.permutation(cohort.design.labels))
        preselected = SelectFpr(alpha=0.05).fit_transform(features, design.labels)
        fitters = (
            SelectionLearner("svm", 0.05, standardise=True).bind(Data.of(features), Context()),
            SelectionLearner("svm", None, standardise=True).bind(Data.of(preselected), Context()),
        )
        for results, fitter in zip(found.values(), fitters, strict=True):
            metrics = evaluate(fitter, design, Scheme("loo")).metrics
            results.append([metrics["accuracy"].value, metrics["auc"].value])
    print_table(
        ["Shuffled labels, t-test", "Accuracy", "AUC"], ([name, *np.mean(r, axis=0)] for name, r in found.items())
    )


if __name__ == "__main__":
    nyu = load_cohort(DATA, "NYU")
    with tempfile.TemporaryDirectory() as folder:
        places = write_as_xcpd(nyu, Path(folder, "data")), Path(folder, "out")
        fbnapp_cost(*places, "participant", "--no-reports")
        fusion_paper(*places)
        coactivity_paper(*places)
    leakage(nyu)
