"""Confidence intervals and paired comparisons that allow for overlapping training folds.

The variance is DeLong's, or its analogue for proportions, summed over families. That treats the
fitted models as fixed. Each person also helps to train the models that score the others, which
under no effect adds as much variance again, so it is doubled.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri

from fbnapp.arrays import Array
from fbnapp.learning.design import Design
from fbnapp.learning.metrics import Estimate

CROSS_VALIDATION_INFLATION = 2.0
_NEARLY_ONE = 1 - 1e-12
_Z = float(ndtri(0.975))


class Difference(NamedTuple):
    """One model's metric less another's, with its 95 % interval and two-sided p-value."""

    value: float
    low: float
    high: float
    p_value: float


def interval(estimate: Estimate, design: Design, inflation: float = CROSS_VALIDATION_INFLATION) -> tuple[float, float]:
    """Return the 95 % interval. Use an inflation of 1 for a model trained on other people."""
    value, error = estimate.value, _standard_error(estimate.influence, design, inflation)
    if np.isnan(value):
        return np.nan, np.nan
    if estimate.scale == "correlation":  # on Fisher's scale, where the usual error is a floor
        value = float(np.clip(value, -_NEARLY_ONE, _NEARLY_ONE))
        usual = np.sqrt(inflation / max(len(np.unique(design.families)) - 3, 1))
        reach = _Z * max(error / (1 - value**2), usual)
        return float(np.tanh(np.arctanh(value) - reach)), float(np.tanh(np.arctanh(value) + reach))
    if estimate.scale == "r2":
        return value - _Z * error, min(value + _Z * error, 1)
    if estimate.scale == "error":
        return max(value - _Z * error, 0), value + _Z * error
    if error > 1e-9 and 0 < value < 1:  # a share, on the logit scale
        reach = _Z * error / (value * (1 - value))
        return float(expit(logit(value) - reach)), float(expit(logit(value) + reach))
    # A perfect or constant result shows no variance, so take Wilson's interval for the smallest class.
    counts = design.families_per_group()
    count = counts[counts > 0].min() / inflation
    centre = (count * value + _Z**2 / 2) / (count + _Z**2)
    reach = _Z * np.sqrt(count * value * (1 - value) + _Z**2 / 4) / (count + _Z**2)
    return float(np.clip(centre - reach, 0, value)), float(np.clip(centre + reach, value, 1))


def difference(
    first: Estimate, second: Estimate, design: Design, inflation: float = CROSS_VALIDATION_INFLATION
) -> Difference:
    """Compare two models that were scored on the same people and folds."""
    value = first.value - second.value
    error = _standard_error(first.influence - second.influence, design, inflation)
    p_value = 2 * ndtr(-abs(value) / max(error, 1e-12))
    return Difference(
        value, float(np.maximum(value - _Z * error, -1)), float(np.minimum(value + _Z * error, 1)), p_value
    )


def correlation_interval(correlation: float, freedom: int) -> tuple[float, float]:
    """Return Fisher's 95 % interval. ``freedom`` is the number of independent people less that of the means removed."""
    if freedom <= 2 or np.isnan(correlation):
        return np.nan, np.nan
    centre, reach = np.arctanh(np.clip(correlation, -_NEARLY_ONE, _NEARLY_ONE)), _Z / np.sqrt(freedom - 2)
    return float(np.tanh(centre - reach)), float(np.tanh(centre + reach))


def _standard_error(influence: Array, design: Design, inflation: float) -> float:
    by_family = np.bincount(design.families, influence)
    return float(np.sqrt(inflation * (by_family @ by_family) * len(by_family) / max(len(by_family) - 1, 1)))
