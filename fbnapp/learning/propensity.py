"""How likely each label is from the confounds alone, and permutations that respect those odds."""

import numpy as np
from scipy.special import expit, log_softmax

from fbnapp.arrays import Array, Indices
from fbnapp.learning.design import Design

PENALTY = 0.1
_SWEEPS = 30
"""Rounds of swaps. Each offers every family one trade."""


def log_propensities(basis: Array, labels: Indices) -> Array:
    """Regress the labels on the basis, logistically. Return (people, classes), with a column for each label present."""
    from sklearn.linear_model import LogisticRegression  # slow to import

    two_classes = len(np.unique(labels)) == 2
    # With two classes scikit-learn penalises one set of slopes, which stands for two that are half its size.
    model = LogisticRegression(C=(2 if two_classes else 1) / PENALTY, fit_intercept=False, solver="newton-cholesky")
    log_odds = model.fit(basis, labels).decision_function(basis)
    return log_softmax(np.column_stack([np.zeros(len(labels)), log_odds]) if two_classes else log_odds, axis=1)


def conditional_permutations(design: Design, log_chances: Array, count: int, rng: "np.random.Generator") -> Array:
    """Return (people, count) labels that follow the confounds as the real ones do (Berrett et al. 2020).

    As in :meth:`Design.shuffled`, families trade labels whole, with families of the same make-up, and relatives
    in one stratum trade among themselves. But a pair trades only at the odds of the labels after, to those before.
    """
    drawn = np.repeat(design.labels.astype(np.min_scalar_type(design.labels.max()))[:, None], count, axis=1)
    log_chances = log_chances.astype(np.float32)
    family_and_stratum = design.families * (design.strata.max() + 1) + design.strata
    families = [
        (rows, design.make_ups[design.families[rows[:, 0]]], log_chances / _repetition(design, rows, log_chances))
        for rows in design.families_by_size()
    ]
    relatives = np.arange(len(design))[:, None], family_and_stratum, log_chances
    for _ in range(_SWEEPS):
        for members, groups, own_log_chances in (*families, relatives):
            first, second = _random_pairs(groups, rng)
            _trade(drawn, members[first], members[second], own_log_chances, rng)
    return drawn


def _repetition(design: Design, members: Indices, log_chances: Array) -> float:
    """Return how many times over (families, members) tell the same: from 1, to their size if relatives share a label.

    It is the variance of a family's summed residuals, over what that would be if they were independent.
    Without it, one label that twins share would count at its odds squared.
    """
    residuals = (np.eye(log_chances.shape[1])[design.labels] - np.exp(log_chances))[members]
    return max(float((residuals.sum(axis=1) ** 2).sum() / (residuals**2).sum()), 1.0)


def _trade(drawn: Array, first: Indices, second: Indices, log_chances: Array, rng: "np.random.Generator") -> None:
    """Let the people ``first`` and ``second``, both (pairs, members), trade their labels in ``drawn``."""
    of_first, of_second = drawn[first], drawn[second]  # (pairs, members, count)
    advantage = log_chances[first] - log_chances[second]  # of giving each class to the first
    gain = np.take_along_axis(advantage, of_second, axis=2) - np.take_along_axis(advantage, of_first, axis=2)
    log_odds = gain.sum(axis=1, keepdims=True)
    trades = rng.random(log_odds.shape, np.float32) < expit(log_odds)
    drawn[first], drawn[second] = np.where(trades, of_second, of_first), np.where(trades, of_first, of_second)


def _random_pairs(groups: Indices, rng: "np.random.Generator") -> tuple[Indices, Indices]:
    """Pair items off within their groups. A group of odd size leaves one out."""
    order = np.lexsort((rng.random(len(groups)), groups))
    in_order = groups[order]
    place_in_group = np.arange(len(groups)) - np.searchsorted(in_order, in_order)
    first = np.flatnonzero((place_in_group[:-1] % 2 == 0) & (in_order[:-1] == in_order[1:]))
    return order[first], order[first + 1]
