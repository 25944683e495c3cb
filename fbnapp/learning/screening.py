"""Student's t-test, one-way ANOVA or the test of a correlation, for every feature of a training fold.

All three regress a feature on columns C that sum to 1: the classes' indicators or, for a number u, 1 - u and u.

The statistics follow from sums over people, so a fold costs only the removal of its test rows.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fbnapp.arrays import Array, Indices
from fbnapp.learning.adjustment import slope_penalty, with_intercept
from fbnapp.learning.engine import Data, Evidence, blocks
from fbnapp.learning.recent import Recent

_ROUNDING_ERROR = 1e-12


class Separation(NamedTuple):
    """How well each feature separates the classes of one training fold."""

    explained: Array
    """The share of each feature's variance that lies between the classes."""
    class_means: Array
    """(columns of C, features): the regression's coefficients."""
    people: int

    @classmethod
    def of(cls, class_sums: Array, moments: Array, total: Array, raw_squares: Array, people: int) -> "Separation":
        """Finish the test, given CᵀR, CᵀC and each feature's sum of squares after and before the regression."""
        class_means = np.linalg.pinv(moments) @ class_sums
        between = np.einsum("ij,ij->j", class_means, class_sums)
        varies = total > _ROUNDING_ERROR * raw_squares
        return cls(np.divide(between, total, out=np.zeros_like(between), where=varies), class_means, people)

    def select(self, p_threshold: float) -> Indices:
        """Return the features with ``p < p_threshold``, or the best one if there is none."""
        passed = np.flatnonzero(self.explained > _least_explained(p_threshold, *self._degrees_of_freedom))
        return passed if passed.size else np.array([self.explained.argmax()])

    def evidence(self, columns: Indices) -> Evidence:
        """Return t, positive where the positive class is higher, or F for more than two classes."""
        explained = np.minimum(self.explained[columns], 1 - _ROUNDING_ERROR)
        between, within = self._degrees_of_freedom
        f = explained / (1 - explained) * within / between
        highest = self.class_means[:, columns].argmax(axis=0)
        if len(self.class_means) > 2:
            return Evidence(columns, f, highest, "F")
        return Evidence(columns, np.sqrt(f) * (2 * highest - 1), highest, "t")

    @property
    def _degrees_of_freedom(self) -> tuple[int, int]:
        return len(self.class_means) - 1, self.people - len(self.class_means)


@lru_cache
def _least_explained(p_threshold: float, between: int, within: int) -> float:
    """Return the share of variance that has this p-value, at these degrees of freedom."""
    from scipy.special import betaincinv  # slow to import

    return float(1 - betaincinv(within / 2, between / 2, p_threshold))


class _Sums(NamedTuple):
    """Sums over some people. ``weights`` are their covariates Z beside their class indicators C."""

    products: Array
    """(weights, features): [Z C]ᵀ X, with gaps as zeros."""
    squares: Array
    """(features,)"""
    gaps: Array
    """(weights, features with gaps): the same products for flags of the gaps."""

    def less(self, other: "_Sums") -> "_Sums":
        return _Sums(self.products - other.products, self.squares - other.squares, self.gaps - other.gaps)


class Screen:
    """Tests the features as they would be after imputation and regression in the training fold."""

    def __init__(self, data: Data) -> None:
        self.features = data.features
        self.covariates = with_intercept(data.nuisance)
        self.with_gaps = np.flatnonzero(np.isnan(data.features.sum(axis=0)))
        self.has_gaps = np.isnan(data.features.sum(axis=1))
        self._totals: Recent[_Sums] = Recent(4)  # each thread's permutation has its own labels

    def separation(self, responses: Array, train: Indices) -> Separation:
        """Test every feature on the training rows, without forming the residuals R = X - Z B.

        The slopes are B = (ZᵀZ + Γ)⁻¹ ZᵀX. Then RᵀR = XᵀX - Bᵀ(ZᵀX + Γ B), of which only the diagonal is
        needed, and the classes' sums are CᵀR = CᵀX - CᵀZ B.
        """
        weights = np.hstack([self.covariates, _as_columns(responses)])
        everyone = self._totals.get(responses.tobytes(), lambda: self._sums(weights, np.arange(len(responses))))
        test = np.delete(np.arange(len(responses)), train)
        products, squares = self._imputed(everyone.less(self._sums(weights, test)), len(train))

        of_z, of_c = np.s_[: self.covariates.shape[1]], np.s_[self.covariates.shape[1] :]
        moments, penalty = weights[train].T @ weights[train], slope_penalty(self.covariates.shape[1] - 1)
        slopes = np.linalg.inv(moments[of_z, of_z] + penalty).dot(products[of_z])
        total = squares - np.einsum("ij,ij->j", slopes, products[of_z] + penalty.dot(slopes))
        class_sums = products[of_c] - moments[of_c, of_z].dot(slopes)

        return Separation.of(class_sums, moments[of_c, of_c], total, everyone.squares, len(train))

    def _imputed(self, sums: _Sums, people: int) -> tuple[Array, Array]:
        """Return the products and squares with each gap at its feature's mean. The first weight is the intercept."""
        products, squares, gaps = sums
        means = products[0, self.with_gaps] / np.maximum(people - gaps[0], 1)
        products[:, self.with_gaps] += gaps * means
        squares[self.with_gaps] += gaps[0] * means**2
        return products, squares

    def _sums(self, weights: Array, rows: Indices) -> _Sums:
        width = self.features.shape[1]
        products, squares = np.zeros((weights.shape[1], width)), np.zeros(width)
        gaps = np.zeros((weights.shape[1], len(self.with_gaps)))
        for block in blocks(len(rows), width):
            values, weight = self.features[rows[block]].astype(float), weights[rows[block]]
            incomplete = np.flatnonzero(self.has_gaps[rows[block]])
            if incomplete.size:
                gaps += weight[incomplete].T @ np.isnan(values[np.ix_(incomplete, self.with_gaps)])
                values[incomplete] = np.nan_to_num(values[incomplete])
            products += weight.T @ values
            squares += np.einsum("ij,ij->j", values, values)
        return _Sums(products, squares, gaps)


class CentredScreen:
    """Tests features that have been adjusted already, on all their rows. ``means`` are theirs from before that."""

    def __init__(self, features: Array, means: Array) -> None:
        self.features, self.total = features, np.einsum("ij,ij->j", features, features, dtype=float)
        self.raw_squares = self.total + len(features) * means**2

    def separation(self, responses: Array) -> Separation:
        """Test every feature against one labelling."""
        columns = _as_columns(responses)
        # The columns add up to 1 and the features to 0, so the first class's sums follow from the others'.
        others = columns[:, 1:].T.astype(self.features.dtype) @ self.features
        class_sums = np.vstack([-others.sum(axis=0), others])
        return Separation.of(class_sums, columns.T @ columns, self.total, self.raw_squares, len(columns))


def _as_columns(responses: Array) -> Array:
    """Return C. The test does not depend on a number's origin or unit, so it is put between 0 and 1."""
    if responses.shape[1] > 1:
        return responses
    between_0_and_1 = (responses - responses.min()) / (np.ptp(responses) or 1)
    return np.hstack([1 - between_0_and_1, between_0_and_1])
