"""Permutation tests. A permutation depends only on the seed and its number, so all models get the same ones."""

from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from fbnapp.arrays import Array, Indices
from fbnapp.learning.design import Design, Scheme
from fbnapp.learning.engine import Fitter, FoldScores, Split, in_threads, splits_of
from fbnapp.progress import Tick, no_tick

PERMUTATIONS = 1000
_LABELLINGS_AT_ONCE = 2000
"""The scores under so many are held together. More would take too much memory, so each fold is then prepared again."""


class Permuted(NamedTuple):
    """The two tested metrics."""

    null: Array
    """(permutations, 2): under shuffled labels."""
    observed: Array | None = None
    """(2,): under the true labels, where what is tested is not the model's own result."""


def permutation_test(
    fitter: Fitter, design: Design, scheme: Scheme, permutations: int, seed: int, workers: int = 1, tick: Tick = no_tick
) -> Permuted | None:
    """Repeat the whole validation for each permutation if that is quick. If not, test on one set of fixed folds."""
    if fitter.is_quick_to_permute:
        return Permuted(null_statistics(fitter, design, scheme, permutations, seed, workers, tick))
    return _on_fixed_folds(fitter, design, scheme, permutations, seed, workers, tick)


def null_statistics(
    fitter: Fitter,
    design: Design,
    scheme: Scheme,
    permutations: int,
    seed: int = 0,
    workers: int = 1,
    tick: Tick = no_tick,
) -> Array:
    """Return (permutations, 2): the tested metrics, with labels shuffled and folds drawn again."""

    def permute(number: int) -> tuple[float, float]:
        rng = _rng_of(seed, number)
        shuffled = design.shuffled(rng)
        folds = scheme.draw(shuffled, rng)
        scores = fitter.ranking_scores(shuffled, folds, scheme.pooled or design.target.needs_pooling(shuffled, folds))
        tick(1)
        return _tested_metrics(scores, shuffled, folds, scheme.pooled)

    return np.array(list(in_threads(permute, range(permutations), workers)))


def _on_fixed_folds(
    fitter: Fitter, design: Design, scheme: Scheme, permutations: int, seed: int, workers: int, tick: Tick
) -> Permuted | None:
    """Cross-validate under the true labels and under each permutation, always on the same folds.

    Folds that are balanced on the true labels would favour those, and must be drawn again for each permutation.
    These ignore the labels. So the test is exact, and what a fold needs besides labels is worked out once.
    """
    untuned = fitter.untuned()
    if untuned is None:
        return None
    blind = Design.of(np.zeros(len(design), int), design.sites, design.families, design.strata)
    folds = replace(scheme, repeats=1).draw(blind, np.random.default_rng([seed, 5]))
    splits = splits_of(folds)
    pooled = scheme.kind != "leave-site-out"  # a small fold may hold one class alone
    is_own_result = not pooled and untuned is fitter  # sites are the folds of the model's own validation too
    strata = design.strata if pooled else np.zeros_like(design.strata)  # a site that is left out has no training mean

    def score(labellings: list[Design], split: Split) -> list[Array]:
        scorer, scores = untuned.scorer(split.train, split.test), []
        no_opinion = np.zeros_like(design.responses[split.test])
        for own in labellings:
            scores.append(_centred(scorer(own), strata, split) if own.can_train_on(split.train) else no_opinion)
            tick(1 / len(splits))
        return scores

    shuffles = (design.shuffled(_rng_of(seed, number)) for number in range(permutations))
    remaining, values = chain([design], shuffles), []
    while labellings := list(islice(remaining, _LABELLINGS_AT_ONCE)):
        scores = np.empty((len(labellings), *design.responses.shape))
        for split, own in zip(splits, in_threads(partial(score, labellings), splits, workers), strict=True):
            scores[:, split.test] = own
        for labelling, row in zip(labellings, scores, strict=True):
            values.append(_tested_metrics(row[None], labelling, folds, pooled))
    return Permuted(null=np.array(values[1:]), observed=None if is_own_result else np.array(values[0]))


def _centred(scores: FoldScores, strata: Indices, split: Split) -> Array:
    """Subtract from each test score the mean score of the training people in the same stratum.

    That mean follows the classes' shares in the training fold, which are the reverse of those in the test fold.
    Left in, it would put a pooled AUC far below chance. A stratum that nobody trains on gets everyone's mean.
    """
    centred, training_strata, test_strata = np.empty_like(scores.test), strata[split.train], strata[split.test]
    for stratum in np.unique(test_strata):
        peers, own = training_strata == stratum, test_strata == stratum
        centred[own] = scores.test[own] - (scores.training[peers] if peers.any() else scores.training).mean(axis=0)
    return centred


def _rng_of(seed: int, permutation: int) -> "np.random.Generator":
    return np.random.default_rng([seed, 1, permutation])


def _tested_metrics(scores: Array, design: Design, folds: Indices, pooled: bool) -> tuple[float, float]:
    statistic = partial(design.target.statistic, scores, design, folds, pooled)
    plain = statistic(within=False)
    return plain, statistic(within=True) if design.strata.any() else plain


def permuted_without_refitting(scores: Array, design: Design, permutations: int, seed: int) -> Permuted:
    """Test the (1, people, scores) of a model that saw none of these labels, and so is not refitted."""
    rng, one_fold = np.random.default_rng([seed, 1]), np.zeros((1, len(design)), np.intp)
    null = [_tested_metrics(scores, design.shuffled(rng), one_fold, pooled=True) for _ in range(permutations)]
    return Permuted(np.array(null))


def p_values(observed: Array, null: Array) -> Array:
    """Return a p-value for each of (models,) against (permutations, models), corrected by the maximum statistic.

    Each model's values are first standardised, so that one with a wide or raised null does not mask the others.
    """
    values = np.vstack([observed, null])
    standard = (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-6)
    at_least_as_large = standard[1:].max(axis=1)[:, None] >= standard[0] - 1e-7
    return np.where(np.isnan(standard[0]), np.nan, (1 + at_least_as_large.sum(axis=0)) / len(values))
