"""How well a number is predicted. Each metric comes with every person's influence on it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from fbnapp.arrays import Array, Indices
from fbnapp.learning.calibration import Calibrated
from fbnapp.learning.metrics import Estimate

if TYPE_CHECKING:
    from fbnapp.learning.design import Design

_NO_VARIATION = 1e-10
"""As a share of the values' own size: what rounding alone leaves."""


@dataclass(frozen=True)
class Scaling:
    """From a score to the number's units: ``slope * score + offset``."""

    slope: Array
    offset: Array
    mean: Array
    """Of the training people."""

    @classmethod
    def unscaled(cls, values: Array) -> Self:
        """Take the score as the distance from the training mean."""
        return cls(np.asarray(1.0), np.asarray(values.mean()), np.asarray(values.mean()))

    @classmethod
    def fit(cls, scores: Array, values: Array) -> Self:
        """Undo a penalty's shrinkage, by a line through the scores that people got from models without them."""
        centred = scores[:, 0] - scores.mean()
        slope = max(centred @ values, 0) / (centred @ centred) if centred.any() else 0.0
        return cls(np.asarray(slope), np.asarray(values.mean() - slope * scores.mean()), np.asarray(values.mean()))

    def apply(self, scores: Array) -> Calibrated:
        """Return the predictions for (people, 1) scores, as one repeat."""
        return Calibrated((self.slope * scores + self.offset)[None], np.full((1, len(scores)), self.mean))


def correlation(scores: Array, design: "Design", folds: Indices, pooled: bool, within: bool) -> Estimate:
    """Return Pearson's r of (repeats, people, 1) scores and the number, averaged over the repeats.

    Both are first centred in each fold, unless those are ``pooled`` or too small, and ``within`` each stratum too.
    """
    strata = design.strata if within else np.zeros(len(design), np.intp)
    pooled = pooled or folds_are_too_small(folds, strata)
    estimates = []
    for own, fold in zip(scores[..., 0], folds, strict=True):
        cells = strata if pooled else fold * (strata.max() + 1) + strata
        estimates.append(pearson_r(beyond_rounding(centred_within(own, cells), own), _centred(design.labels, cells)))
    return Estimate.mean_of_defined(estimates)


def folds_are_too_small(folds: Indices, strata: Indices) -> bool:
    """Whether centring in each fold and stratum would use up more than half of the people."""
    return len(np.unique(folds[0] * (strata.max() + 1) + strata)) > len(strata) / 2


def pearson_r(scores: Array, values: Array) -> Estimate:
    """Correlate two centred arrays. Scores that are all alike have r = 0, and such values have none."""
    if not values.any():
        return Estimate(np.nan, np.zeros(len(values)), "correlation")
    first, second = (own / max(np.linalg.norm(own), np.finfo(float).tiny) for own in (scores, values))
    r = float(first @ second)
    return Estimate(r, first * second - r * (first**2 + second**2) / 2, "correlation")


def errors(calibrated: Calibrated, values: Array) -> dict[str, Estimate]:
    """Return R², against always predicting the training mean, and the mean absolute error."""
    misses = calibrated.expected[..., 0] - values
    squared, blind = (misses**2).mean(axis=0), ((calibrated.reference - values) ** 2).mean(axis=0)
    total = blind.sum() or np.nan
    left, absolute = squared.sum() / total, np.abs(misses).mean(axis=0)
    return {
        "r2": Estimate(float(1 - left), np.nan_to_num((left * blind - squared) / total), "r2"),
        "mae": Estimate(float(absolute.mean()), (absolute - absolute.mean()) / len(values), "error"),
    }


def centred_within(values: Array, strata: Indices) -> Array:
    """Take each stratum's mean off its people's values."""
    return values - (np.bincount(strata, values) / np.maximum(np.bincount(strata), 1))[strata]


def beyond_rounding(residuals: Array, values: Array) -> Array:
    """Return the residuals, or zeros if they are only the rounding error of the values."""
    return residuals * (np.abs(residuals).max() > _NO_VARIATION * np.abs(values).max())


def _centred(values: Array, cells: Indices) -> Array:
    return beyond_rounding(centred_within(values, cells), values)
