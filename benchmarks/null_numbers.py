"""Does the verdict hold for made-up numbers on real signals, and does the interval of r cover the truth?"""

import logging
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import zscore

from benchmarks.adjusted import Trial, halves_as_relatives, study_of
from fbnapp.learning.design import Design, Scheme
from fbnapp.learning.engine import Data
from fbnapp.learning.evaluation import evaluate
from fbnapp.learning.ridge import RidgeFitter
from fbnapp.learning.targets import Number
from fbnapp.resources import limited_threads

DRAWS = 1000


def standard(people, column, shape=lambda values: values):
    return zscore(shape(people[column].astype(float).to_numpy()))


def by_site(people):
    return zscore(pd.factorize(people["site"], sort=True)[0] % 3)


SCENARIOS = {
    "Nothing (NYU)": ("NYU", None, lambda people, noise: noise),
    "Nothing, skewed (NYU)": ("NYU", None, lambda people, noise: np.exp(noise)),
    "Log motion (NYU)": ("NYU", None, lambda people, noise: standard(people, "mean_fd", np.log) + noise),
    "Age, with a spread that grows (NYU)": (
        "NYU",
        None,
        lambda people, noise: standard(people, "age") + noise * people["age"].to_numpy() / 15,
    ),
    "Age, with families (NYU)": ("NYU", halves_as_relatives, lambda people, noise: standard(people, "age") + noise),
    "Motion (ABIDE)": ("ABIDE", None, lambda people, noise: standard(people, "mean_fd") + noise),
    "Site (ABIDE)": ("ABIDE", None, lambda people, noise: by_site(people) + noise),
}


def scenario(name, draws=DRAWS):
    """Return the means over the draws. Relatives share their noise."""
    cohort, change, number_of = SCENARIOS[name]
    trial, rows = Trial(study_of(cohort, change) if change else study_of(cohort), cv_repeats=1), []
    with limited_threads(trial.options.execution):
        for seed in range(draws):
            noise = np.random.default_rng([8, seed]).normal(size=len(trial.design))[trial.design.families]
            rows.append(
                trial.judge(replace(trial.design, labels=number_of(trial.people, noise), target=Number("y")), seed)
            )
    return pd.DataFrame(rows).mean()


def covers_a_real_effect(seed):
    """Whether a simulated study's interval holds the r that its model has in 2,000 new people."""
    rng = np.random.default_rng(seed)
    people = rng.integers(40, 201)
    features = rng.normal(size=(people + 2000, 150)) + rng.normal(size=(people + 2000, 8)) @ rng.normal(
        0, 0.25, (8, 150)
    )
    values = rng.standard_t(5, len(features))
    data = Data.of((features + np.outer(values, rng.normal(0, rng.uniform(0.03, 0.15), 150))) / np.sqrt(300))
    study, design = np.arange(people), Design.of(values[:people], target=Number("y"))
    fitter = RidgeFitter(data.take(study))
    scores = fitter.fit(design, study).predictor.decide(data)[people:, 0]
    low, high = evaluate(fitter, design, Scheme(repeats=1), seed=seed).interval("r")
    return low <= np.corrcoef(scores, values[people:])[0, 1] <= high


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    with ProcessPoolExecutor(2) as pool:
        names = list(SCENARIOS)[::-1]  # the slowest first
        table = pd.DataFrame(pool.map(scenario, names), names)[::-1]
        table.loc["All"] = table.mean()
        print(table.round(3).to_string())
        print(
            "With a real effect, the interval of r covers", np.mean(list(pool.map(covers_a_real_effect, range(DRAWS))))
        )
