"""Does the verdict hold for made-up labels on real signals, and find the true ones?

python -m benchmarks.adjusted [nulls] [sites] [power]
"""

import logging
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import zscore

import fbnapp
from benchmarks.analyses import prepared
from benchmarks.cohorts import DATA, load_cohort
from fbnapp.analysis.options import Options
from fbnapp.analysis.scans import ArrayScans, ArraySession
from fbnapp.analysis.tabulation import Scoring
from fbnapp.analysis.verdict import SIGNIFICANCE, ConfoundCheck, verdict
from fbnapp.learning.evaluation import evaluate
from fbnapp.resources import limited_threads

DRAWS, DRAWS_ON_ABIDE, PERMUTATIONS = 500, 200, 199


class Trial:
    """The primary model on one study, with the features made once for any number of labellings."""

    def __init__(self, study, **options):
        self.options, self.people = Options.of(models=["multiview"], nprocs=1, **options), study.participants
        self.design, self.confounds, fitters, self.sites = prepared(study, models=["multiview"], **options)
        self.fitter = fitters["multiview"]

    def drawn(self, chances, seed):
        """Draw a label for each family from its first member's (people, classes) chances."""
        first = np.unique(self.design.families, return_index=True)[1]
        luck = np.random.default_rng([7, seed]).random((len(first), 1))
        return (luck > chances[first].cumsum(axis=1)[:, :-1]).sum(axis=1)[self.design.families]

    def run(self, chances, seed):
        return self.judge(replace(self.design, labels=self.drawn(chances, seed)), seed)

    def judge(self, design, seed):
        scheme, target = self.options.scheme, design.target
        plain = evaluate(self.fitter, design, scheme, seed=seed)
        scores, by_site = plain.out_of_fold.scores, scheme.kind == "leave-site-out"
        check = ConfoundCheck(self.confounds, Scoring(design, plain.folds, self.sites, {}, scheme.pooled), seed)
        row = check.metric_row("multiview", scores, PERMUTATIONS, self.fitter, by_site)
        claimed, chance = False, target.chance(target.adjusted_metric)
        if row["p_value"] < SIGNIFICANCE:  # otherwise the slower test cannot lead to a claim
            tested = evaluate(self.fitter, design, scheme, permutations=PERMUTATIONS, seed=seed)
            found = verdict(check.comparison.comparable, tested.p_value(target.within_metric), row["p_value"])
            claimed = found == "beyond-confounds"
        low, high = plain.interval(target.within_metric)
        return {
            "headline": plain.metrics[target.within_metric].value,
            "headline covers": low <= chance <= high,
            **{name: own.value for name, own in plain.metrics.items() if name == "balanced_accuracy"},
            "adjusted": row["value"],
            "covers": np.nan if np.isnan(row["value"]) else float(row["ci_low"] <= chance <= row["ci_high"]),
            "adjusted p < 0.05": row["p_value"] < SIGNIFICANCE,
            "beyond-confounds": claimed,
        }


def study_of(name, change=lambda people, scans: (people, scans)):
    cohort = load_cohort(DATA, name)
    people, scans = change(cohort.people, cohort.scans)
    return fbnapp.Study(scans, people, tr="tr")


def two(log_odds):
    chance = expit(np.asarray(log_odds, float))
    return np.column_stack([1 - chance, chance])


def following(column, slope, shape=lambda values: values):
    return lambda people: two(slope * np.nan_to_num(zscore(shape(people[column].astype(float)), nan_policy="omit")))


def at_nyu(column, slope):
    def chances(people):
        there = people["site"] == "NYU"
        values = people[column].astype(float)
        return two(there * slope * (values - values[there].mean()) / values[there].std())

    return chances


def by_age_in_three(people):
    odds = np.exp(np.outer(zscore(people["age"].astype(float)), [-0.8, 0, 0.8]))
    return odds / odds.sum(axis=1, keepdims=True)


def by_site(people):
    return two(np.where(pd.factorize(people["site"], sort=True)[0] % 2, 1.4, -1.4))


def marked(people):
    return people.assign(marked=np.random.default_rng(0).integers(0, 2, len(people)))


def shorter_at_nyu(people, scans):
    people = marked(people)
    cut = (people["site"] == "NYU") & (people["marked"] == 1)
    return people, [scan[: len(scan) // 2] if short else scan for scan, short in zip(scans, cut, strict=True)]


def two_runs_or_one(people, scans):
    people = marked(people)
    return people, [np.array_split(scan, 2)[: 1 + extra] for scan, extra in zip(scans, people["marked"], strict=True)]


def two_sessions_or_one():
    study = study_of("NYU", lambda people, scans: (marked(people), scans))
    sessions = {}
    for (subject, (whole,)), extra in zip(study.atlas.sessions.items(), study.participants["marked"], strict=True):
        parts = np.array_split(whole.series[0], 1 + int(extra))
        sessions[subject] = [ArraySession(whole.name, [part], whole.tr, whole.regions) for part in parts]
    return fbnapp.Study.from_parts(study.table, ArrayScans.of(sessions, study.atlas.regions), study.source)


def halves_as_relatives(people, scans):
    """Every second person becomes two, who are as alike as relatives can be."""
    parts = [np.array_split(scan, 2)[: 1 + row % 2] for row, scan in enumerate(scans)]
    relatives = people.loc[people.index.repeat(list(map(len, parts)))].rename(columns={"participant_id": "family_id"})
    return relatives.reset_index(drop=True), [half for own in parts for half in own]


def three_classes(people, scans):
    return people.assign(diagnosis=np.array(["a", "b", "c"])[np.arange(len(people)) % 3]), scans


def nothing(people):
    return two(np.zeros(len(people)))


SCENARIOS = {
    "Nothing (NYU)": (lambda: study_of("NYU"), nothing, {}),
    "Motion, weakly (NYU)": (lambda: study_of("NYU"), following("mean_fd", 0.55, np.log), {}),
    "Motion, strongly (ABIDE)": (lambda: study_of("ABIDE"), following("mean_fd", 1.25, np.log), {}),
    "Age (NYU)": (lambda: study_of("NYU"), following("age", 1.2), {}),
    "Age, U-shaped (NYU)": (lambda: study_of("NYU"), following("age", 1, lambda age: abs(age.rank() - 88)), {}),
    "Age, at one site (ABIDE)": (lambda: study_of("ABIDE"), at_nyu("age", 2), {}),
    "Shorter scans at one site (ABIDE)": (lambda: study_of("ABIDE", shorter_at_nyu), at_nyu("marked", 1.4), {}),
    "Two runs against one (NYU)": (lambda: study_of("NYU", two_runs_or_one), following("marked", 1.4), {}),
    "Two sessions against one (NYU)": (two_sessions_or_one, following("marked", 1.4), {}),
    "Age, three classes (NYU)": (lambda: study_of("NYU", three_classes), by_age_in_three, {}),
    "Age, with families (NYU)": (lambda: study_of("NYU", halves_as_relatives), following("age", 1.2), {}),
    "Age (CNI)": (lambda: study_of("CNI"), following("age", 1.2), {}),
    "Motion, leaving sites out (ABIDE)": (
        lambda: study_of("ABIDE"),
        following("mean_fd", 1.25, np.log),
        {"cv": "leave-site-out"},
    ),
    "Site (ABIDE)": (lambda: study_of("ABIDE"), by_site, {}),
}


def scenario(name, draws=None):
    """Return the means over the draws."""
    make_study, chances_of, options = SCENARIOS[name]
    trial, draws = Trial(make_study(), **options), draws or (DRAWS_ON_ABIDE if "ABIDE" in name else DRAWS)
    chances = chances_of(trial.people)
    with limited_threads(trial.options.execution):
        return pd.DataFrame([trial.run(chances, seed) for seed in range(draws)]).mean()


def nulls():
    with ProcessPoolExecutor(2) as pool:
        table = pd.DataFrame(pool.map(scenario, SCENARIOS), list(SCENARIOS))
    table.loc["All"] = table.mean()
    print(table.round(3).to_string())


def small_sites(seed, cohort, even):
    """Return the headline AUC of eight sites of eight people with random labels, by default and with no centring."""
    rng = np.random.default_rng(seed)
    people = cohort.people.groupby("site").sample(8, random_state=rng)
    scans = [cohort.scans[row] for row in people.index]
    labels = rng.permuted(np.resize(["control", "ASD"], (8, 8)), axis=1 if even else None).ravel()
    study = fbnapp.Study(scans, people.assign(diagnosis=labels), tr="tr")
    options = {"models": ["multiview"], "n_permutations": 0, "nprocs": 1}
    both = (fbnapp.analyse(study, harmonize=method, **options) for method in (None, "none"))
    return [results.metrics.set_index("metric")["value"]["auc_within_site"] for results in both]


def sites():
    cohort = load_cohort(DATA, "ABIDE")
    for even in (True, False):
        aucs = pd.DataFrame([small_sites(seed, cohort, even) for seed in range(100)], columns=["default", "uncentred"])
        print(f"Eight sites of eight, {'four' if even else 'any number'} in each class")
        print(aucs.agg(["mean", "sem"]).round(3))


def power():
    for name in ("NYU", "ABIDE", "CNI"):
        cohort, costs = load_cohort(DATA, name), []
        noise = pd.DataFrame(np.random.default_rng(0).normal(size=(len(cohort.people), 15))).add_prefix("noise")
        study = fbnapp.Study(cohort.scans, cohort.people.join(noise), tr="tr")
        results = fbnapp.analyse(study, models=["multiview"])
        metrics = results.metrics.set_index("metric").loc[["auc_within_site", "auc_adjusted"]]
        for columns in np.reshape(noise.columns, (5, 3)):
            other = fbnapp.analyse(study, models=["multiview"], covariates=list(columns), n_permutations=0).metrics
            costs.append(metrics["value"] - other.set_index("metric")["value"][metrics.index])
        metrics["cost of 3 unrelated covariates"] = np.mean(costs, axis=0)
        print(name, results.verdict, metrics.drop(columns="model").round(3).to_string(), sep="\n")


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    for part in sys.argv[1:] or ("nulls", "sites", "power"):
        {"nulls": nulls, "sites": sites, "power": power}[part]()
