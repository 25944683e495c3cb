"""Permutation tests."""

from collections.abc import Callable
from functools import partial

import numpy as np

from fbnapp.arrays import Array
from fbnapp.learning.design import Design, Scheme
from fbnapp.learning.engine import Fitter, in_threads

PERMUTATIONS = 1000


def null_statistics(
    fitter: Fitter,
    design: Design,
    scheme: Scheme,
    permutations: int,
    seed: int = 0,
    workers: int = 1,
    tick: Callable[[], None] = lambda: None,
) -> Array:
    """Return (permutations, 2): the tested metrics, with labels shuffled and folds drawn again.

    A permutation depends only on the seed and its number, so all models get the same ones, with any number of workers.
    """

    def permute(number: int) -> tuple[float, float]:
        rng = np.random.default_rng([seed, 1, number])
        shuffled = design.shuffled(rng)
        folds = scheme.draw(shuffled, rng)
        scores = fitter.ranking_scores(shuffled, folds, scheme.pooled or design.target.needs_pooling(shuffled, folds))
        statistic = partial(design.target.statistic, scores, shuffled, folds, scheme.pooled)
        plain = statistic(within=False)
        return plain, statistic(within=True) if design.strata.any() else plain

    null = np.empty((permutations, 2))
    for number, values in enumerate(in_threads(permute, range(permutations), workers)):
        null[number] = values
        tick()
    return null


def null_of_fixed_scores(scores: Array, design: Design, permutations: int, seed: int) -> Array:
    """Return the same for the (1, people, scores) of a model that saw none of these labels, and so is not refitted."""
    rng, one_fold = np.random.default_rng([seed, 1]), np.zeros((1, len(design)), np.intp)
    designs = (design.shuffled(rng) for _ in range(permutations))
    return np.array(
        [[design.target.statistic(scores, own, one_fold, True, within) for within in (False, True)] for own in designs]
    )


def p_values(observed: Array, null: Array) -> Array:
    """Return a p-value for each of (models,) against (permutations, models), corrected by the maximum statistic.

    Each model's values are first standardised, so that one with a wide or raised null does not mask the others.
    """
    values = np.vstack([observed, null])
    standard = (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-6)
    at_least_as_large = standard[1:].max(axis=1)[:, None] >= standard[0] - 1e-7
    return np.where(np.isnan(standard[0]), np.nan, (1 + at_least_as_large.sum(axis=0)) / len(values))
