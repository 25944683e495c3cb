"""The adjusted AUC: how well scores tell the classes apart among people who are alike in their confounds.

Each person is weighted by the chance that someone with their confounds is of another class, |y - π|.
That gives the classes equal means in every column of the basis (Li, Morgan and Zaslavsky 2018).
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations

import numpy as np

from fbnapp.arrays import Array, Indices, Mask
from fbnapp.learning import confounds as confounding
from fbnapp.learning.confounds import Confound
from fbnapp.learning.design import Design, codes
from fbnapp.learning.engine import blocks
from fbnapp.learning.metrics import Estimate, pairs_won
from fbnapp.learning.numbers import centred_within
from fbnapp.learning.propensity import conditional_permutations, log_propensities

FEWEST_COMPARABLE = 20


class Overlap:
    """The people of a study, weighted so that its classes are alike in the confounds."""

    def __init__(self, design: Design, confounds: Sequence[Confound]) -> None:
        # A saved model may meet people of only some of its classes.
        self.classes = np.unique(design.labels)
        self.design = replace(confounding.stratified(design, confounds), labels=codes(design.labels))
        self.basis = confounding.basis(confounds, self.design.strata)
        self.responses = self.design.responses
        self.log_chances = log_propensities(self.basis, self.design.labels)
        self.chances = np.exp(self.log_chances)
        self.judged = [1] if design.responses.shape[1] == 1 else list(range(len(self.classes)))
        """The classes that are set against the rest: the positive one of two, or else all."""

    @cached_property
    def comparable(self) -> float:
        """The size of a balanced study without confounds that would hold as much information, 4 Σ π (1 - π)."""
        sizes = []
        for code in self.judged:
            mixed = centred_within(self.design.labels == code, self.design.strata) != 0
            sizes.append(4 * np.sum(mixed * self.chances[:, code] * (1 - self.chances[:, code])))
        return float(min(sizes))

    def never_compared(self) -> list[tuple[int, int]]:
        """Return the pairs of classes that share no stratum."""
        strata = {
            int(name): set(self.design.strata[self.design.labels == code]) for code, name in enumerate(self.classes)
        }
        return [(first, second) for first, second in combinations(strata, 2) if not strata[first] & strata[second]]

    def estimate(self, scores: Array) -> Estimate:
        """Return the adjusted AUC of (repeats, people, scores), averaged over the repeats and the classes."""
        estimates = []
        for code in self.judged:
            member = self.design.labels == code
            weights = np.abs(member - self.chances[:, code])
            for own in scores[..., self._column(code)]:
                estimates.append(weighted_auc(own, member, weights, self.design.strata))
        return Estimate.mean_of_defined(estimates)

    def null(self, scores_for: Callable[[Mask, int], Array], permutations: int, seed: int) -> Array:
        """Return the adjusted AUC under each of so many labellings that follow the confounds alone.

        ``scores_for`` takes who is in a class, as (people, labellings), and that class's column among the scores.
        It returns the scores in that shape.
        """
        rng, null = np.random.default_rng([seed, 2]), np.zeros(permutations)
        for block in blocks(permutations, len(self.design)):
            drawn = conditional_permutations(self.design, self.log_chances, len(null[block]), rng)
            for code in self.judged:
                member = drawn == code
                scores, weights = scores_for(member, self._column(code)), np.abs(member - self.chances[:, [code]])
                null[block] += _weighted_aucs(scores, member, weights, self.design.strata) / len(self.judged)
        return null

    def _column(self, code: int) -> int:
        return 0 if len(self.judged) == 1 else int(self.classes[code])


def weighted_auc(scores: Array, member: Mask, weights: Array, strata: Indices) -> Estimate:
    """Return the weighted share of pairs from one stratum that are in the right order. All arrays are (people,).

    A pair's weight is the product of its people's over their stratum's sum, so that a stratum counts by
    its size and not by its number of pairs.
    """
    weights = weights / np.sqrt(np.bincount(strata, weights))[strata]
    wins, pairs = (weights * counted for counted in pairs_won(scores, member, strata, weights))
    if not pairs.any():
        return Estimate(np.nan, np.zeros(len(scores)))
    value = float(wins.sum() / pairs.sum())
    return Estimate(value, 2 * (wins - value * pairs) / pairs.sum())  # each pair was counted from both ends


def _weighted_aucs(scores: Array, member: Mask, weights: Array, strata: Indices) -> Array:
    """Return :func:`weighted_auc` for each column of (people, labellings)."""
    columns = zip(*(np.ascontiguousarray(array.T) for array in (scores, member, weights)), strict=True)
    return np.array([weighted_auc(score, among, weight, strata).value for score, among, weight in columns])
