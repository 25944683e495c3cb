"""From scores to probabilities, and to the threshold for a wanted specificity.

Both are fitted to scores that the training people got from models without them. A model's scores of the people that
it was fitted to look far better than those of anyone new, and would make it too sure.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from fbnapp.arrays import Array, Indices, Mask
from fbnapp.learning.coding import score_columns
from fbnapp.learning.metrics import Estimate, share

WANTED_SPECIFICITY = 0.9
BRIER, SENSITIVITY_AT_90, SPECIFICITY_REACHED = "brier", "sensitivity_at_90_specificity", "specificity_reached"
SLOPE_PENALTY = 1.0
"""On the slope of standardised scores. It keeps a few well-separated people from giving certainty."""


class Calibrated(NamedTuple):
    """What calibration says of some people."""

    expected: Array
    """(repeats, people, scores): the probability that goes with each score or, for a number, the prediction."""
    reference: Array
    """(repeats, people): what training gave to judge by. For a number that is its mean.

    For two classes it is the score that 90 % of the negative class stayed below, and for more it is NaN.
    """

    def among(self, rows: Indices) -> "Calibrated":
        """Return that of some of the people."""
        return Calibrated(self.expected[:, rows], self.reference[:, rows])


def probability_metrics(calibrated: Calibrated, scores: Array, labels: Indices) -> dict[str, Estimate]:
    """Return two classes' Brier score, and their sensitivity and specificity at the thresholds."""
    positive = labels == 1
    squared_errors = ((calibrated.expected[..., 0] - positive) ** 2).mean(axis=0)
    brier = float(squared_errors.mean())
    right = (scores[..., 0] > calibrated.reference) == positive
    return {
        BRIER: Estimate(brier, (squared_errors - brier) / len(labels)),
        SENSITIVITY_AT_90: share(right, positive),
        SPECIFICITY_REACHED: share(right, ~positive),
    }


@dataclass(frozen=True)
class Calibration:
    """Logistic scaling (Platt 1999): a class's log odds are ``slope * score + offset``, with one slope for all."""

    slope: Array
    offsets: Array
    """(classes,)"""
    threshold: Array

    @classmethod
    def fit(cls, scores: Array, labels: Indices) -> Self:
        """Fit to (people, scores). The slope is never negative, so scores that know nothing give the base rate."""
        from scipy.optimize import minimize  # slow to import
        from scipy.special import log_softmax

        spread = max(float(scores.std(axis=0).mean()), 1e-9)
        centre = _by_class(scores).mean(axis=0)
        standard = (_by_class(scores) - centre) / spread
        truth = np.eye(standard.shape[1])[labels]

        def loss_and_gradient(parameters: Array) -> tuple[float, Array]:
            slope, offsets = parameters[0], parameters[1:]
            log_chances = log_softmax(slope * standard + offsets, axis=1)
            excess = np.exp(log_chances) - truth
            loss = -np.sum(truth * log_chances) + SLOPE_PENALTY * slope**2 / 2
            return loss, np.r_[np.sum(excess * standard) + SLOPE_PENALTY * slope, excess.sum(axis=0)]

        start = np.r_[0, np.log(truth.mean(axis=0))]
        bounds = [(0, None)] + [(None, None)] * truth.shape[1]
        best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-12).x
        slope = best[0] / spread
        return cls(np.asarray(slope), best[1:] - slope * centre, _threshold(scores, labels))

    def probabilities(self, scores: Array) -> Array:
        """Return (people, classes) for (people, scores)."""
        from scipy.special import softmax  # slow to import

        return softmax(self.slope * _by_class(scores) + self.offsets, axis=1)

    def apply(self, scores: Array) -> Calibrated:
        """Return what it says of (people, scores), as one repeat."""
        return Calibrated(score_columns(self.probabilities(scores))[None], np.full((1, len(scores)), self.threshold))


def by_fifths(probabilities: Array, happened: Mask) -> tuple[Array, Array]:
    """Return the mean probability and the observed share, in five groups from the least likely to the most."""
    fifths = [rows for rows in np.array_split(np.argsort(probabilities, kind="stable"), 5) if rows.size]
    said, observed = (np.array([values[rows].mean() for rows in fifths]) for values in (probabilities, happened))
    return said, observed


def _by_class(scores: Array) -> Array:
    """Give the negative class of two a score of zero."""
    return np.column_stack([np.zeros(len(scores)), scores]) if scores.shape[1] == 1 else scores


def _threshold(scores: Array, labels: Indices) -> Array:
    if scores.shape[1] > 1:
        return np.asarray(np.nan)
    # A new score falls below the k-th of n with the chance k / (n + 1), which is what Weibull's quantile goes by.
    return np.asarray(np.quantile(scores[labels == 0, 0], WANTED_SPECIFICITY, method="weibull"))
