"""False positives and interval coverage of the primary model, on small simulated studies."""

from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed

from benchmarks.measuring import print_table
from fbnapp.learning.design import Design
from fbnapp.learning.engine import Data
from fbnapp.learning.evaluation import evaluate
from fbnapp.learning.metrics import auc
from fbnapp.learning.ridge import RidgeFitter
from fbnapp.learning.uncertainty import difference

FEATURES, FACTORS, POPULATION = 150, 8, 1500


class Trial(NamedTuple):
    by_site: bool
    p_value: float
    covered: bool
    difference_covered: bool


def simulated_trial(seed, effect, permutations, scheme=None):
    """Draw 40 to 100 people with correlated features. In every second study, labels and features follow site."""
    rng = np.random.default_rng([seed, effect])
    by_site, people = seed % 2 == 1, rng.integers(40, 101)
    total = people + POPULATION
    sites = np.arange(total) % (3 if by_site else 1)
    shares = np.array([0.25, 0.5, 0.75]) if by_site else rng.uniform(0.3, 0.5, 1)
    labels = np.zeros(total, int)
    while np.bincount(labels[:people], minlength=2).min() < 10:
        labels = (rng.random(total) < shares[sites]).astype(int)
    censoring = rng.exponential(3, (total, 1))
    features = rng.normal(size=(total, FEATURES)) + rng.normal(size=(total, FACTORS)) @ rng.normal(
        0, 0.25, (FACTORS, FEATURES)
    )
    features += rng.normal(0, 0.5, (3, FEATURES))[sites] + censoring * rng.normal(0, 0.05, FEATURES)
    features += effect * labels[:, None] * rng.normal(0, rng.uniform(0.1, 0.3), FEATURES)
    features /= np.sqrt(2 * FEATURES)

    study, others = np.arange(people), np.arange(people, total)
    design, population = (Design.of(labels[rows], sites[rows]) for rows in (study, others))
    results, truths = [], []
    for columns, count in ((np.s_[:], permutations), (np.s_[: FEATURES // 4], 0)):  # the model, and a weaker rival
        data = Data.of(features[:, columns], censoring)
        learner = RidgeFitter(data.take(study))
        results.append(evaluate(learner, design, scheme, permutations=count, seed=seed))
        scores = learner.fit(design, study).predictor.decide(data.take(others))[None]
        truths.append(auc(scores, population, np.zeros((1, POPULATION), int), pooled=True, within_site=True))
    low, high = results[0].interval("auc_within_site")
    gain = difference(*(result.metrics["auc_within_site"] for result in results), design)
    return Trial(
        by_site,
        results[0].p_value("auc_within_site"),
        low <= truths[0] <= high,
        gain.low <= truths[0] - truths[1] <= gain.high,
    )


def rows():
    # With 199 permutations, p is at most 0.05 with a probability of exactly 5 %, and below it with 4.5 %.
    for effect, count, permutations in ((False, 2000, 199), (True, 1000, 0)):
        trials = Parallel(-1)(delayed(simulated_trial)(seed, effect, permutations) for seed in range(count))
        for title, kinds in (("one site", [False]), ("labels follow site", [True]), ("all", [False, True])):
            _, p_values, *covered = np.array([trial for trial in trials if trial.by_site in kinds]).T
            false = f"{np.mean(p_values < 0.05):.1%}" if permutations else ""
            yield (
                f"{'An' if effect else 'No'} effect, {title}",
                len(p_values),
                false,
                *(f"{c.mean():.1%}" for c in covered),
            )


if __name__ == "__main__":
    print_table(["Studies", "Number", "p < 0.05", "AUC interval covers", "Difference interval covers"], rows())
