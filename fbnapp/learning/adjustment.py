"""Impute, harmonise and regress covariates out, with everything learned from the training fold."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fbnapp.arrays import Array
from fbnapp.learning.combat import Combat
from fbnapp.learning.engine import Data, blocks

HARMONISATIONS = ("none", "center", "combat")
SLOPE_PENALTY = 1e-4
_ENTRIES_IN_THE_CACHE = 2**17


def with_intercept(nuisance: Array) -> Array:
    """Put a column of ones first."""
    return np.concatenate([np.ones((*nuisance.shape[:-1], 1)), nuisance], axis=-1)


def slope_penalty(covariates: int) -> Array:
    """Return the slight ridge that settles collinear covariates. It leaves the intercept free.

    Under it the sites' offsets sum to zero, so a site that training never saw gets their average.
    """
    return np.diag([0.0] + [SLOPE_PENALTY] * covariates)


@dataclass(frozen=True)
class Regression:
    """What covariates predict. They are clipped to the training range, so that no slope is extrapolated."""

    low: Array
    high: Array
    slopes: Array

    @classmethod
    def fit(cls, nuisance: Array, values: Array) -> Self:
        """Regress each column of ``values`` on an intercept and the covariates."""
        return cls.over(nuisance, _slope_maker(nuisance) @ values)

    @classmethod
    def over(cls, nuisance: Array, slopes: Array) -> Self:
        """Take slopes that were fitted elsewhere, to these training covariates."""
        return cls(nuisance.min(axis=0), nuisance.max(axis=0), slopes)

    def predict(self, nuisance: Array) -> Array:
        """Return the part of the values that these covariates account for."""
        return with_intercept(np.clip(nuisance, self.low, self.high)).dot(self.slopes)


def _slope_maker(nuisance: Array) -> Array:
    """Return the matrix that turns values into their intercept and slopes."""
    design = with_intercept(nuisance)
    return np.linalg.solve(design.T @ design + slope_penalty(nuisance.shape[1]), design.T)


def column_means(features: Array) -> Array:
    """Average each column over the people who have it. It is zero where nobody does."""
    means = features.mean(axis=0, dtype=float)
    gaps = np.isnan(means)
    if gaps.any():
        known = features[:, gaps]
        means[gaps] = np.nansum(known, axis=0, dtype=float) / np.maximum((~np.isnan(known)).sum(axis=0), 1)
    return means


def impute(features: Array, fill: Array) -> Array:
    """Return a double-precision copy with ``fill`` in place of NaN."""
    filled = features.astype(float)
    np.copyto(filled, fill, where=np.isnan(features))
    return filled


@dataclass(frozen=True)
class Adjustment:
    """The way from raw features to centred ones that the covariates do not predict."""

    fill: Array
    combat: Combat | None
    regression: Regression

    @classmethod
    def fit(cls, data: Data, combat: bool = False) -> tuple[Self, Array]:
        """Return the adjustment, and the training features after it.

        Those keep their precision. They are worked out in double precision, a few columns at a time.
        """
        features, fill, harmoniser = data.features, column_means(data.features), None
        if combat:
            features = impute(features, fill)
            harmoniser = Combat.fit(features, data.sites)
            features = harmoniser.apply(features, data.sites)
        design, slope_maker = with_intercept(data.nuisance), _slope_maker(data.nuisance)
        slopes = np.empty((design.shape[1], features.shape[1]))
        adjusted = np.empty_like(features, np.result_type(features, np.float32))
        for block in blocks(features.shape[1], len(features), _ENTRIES_IN_THE_CACHE):
            values = impute(features[:, block], fill[block])
            slopes[:, block] = slope_maker @ values
            adjusted[:, block] = values - design.dot(slopes[:, block])  # @ is slow where the design has one column
        return cls(fill, harmoniser, Regression.over(data.nuisance, slopes)), adjusted

    def apply(self, data: Data) -> Array:
        """Adjust other people's features."""
        features = impute(data.features, self.fill)
        features = self.combat.apply(features, data.sites) if self.combat else features
        return features - self.regression.predict(data.nuisance)


def spread(centred: Array, means: Array) -> Array:
    """Return each column's standard deviation, or 1 where it is only the rounding error of its mean."""
    deviation = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(centred))
    return np.where(deviation > 1e-9 * np.abs(means), deviation, 1)
