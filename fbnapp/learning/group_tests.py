"""Test many measures, such as connections, against the label and beyond the confounds.

Each measure y is regressed on the label's columns X and the confounds' basis Z. Once Z has been regressed out of both,
and X is orthonormal, the label explains R² = |Xᵀy|² / |y|² of what is left. With q columns in X and d residual degrees
of freedom, F = (R² / q) / ((1 - R²) / d), which for one column is t². So a whole block of permutations is one
matrix product: their X against every y.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import fdtrc, fdtri

from fbnapp.arrays import Array, Indices, Mask
from fbnapp.learning.design import Design
from fbnapp.learning.engine import blocks
from fbnapp.learning.projection import NEGLIGIBLE, Projection, orthonormal

_FEWEST_DEGREES_OF_FREEDOM = 3
_LEAST_SHARE_OF_LABEL = 0.25
"""A measure is not tested if those who have it hold less of the label's variation."""
_ROUNDING = 1e-5
"""Of single precision, as a share of a value."""
_STATISTICS_AT_ONCE = 2**22
_STANDARD_ERRORS = 3


class Draws(NamedTuple):
    """The tests under some labellings, each as (labellings, measures)."""

    strength: Array
    """F, allowing for relatives. It is 0 for a measure that is not tested."""
    rising: Mask
    """Whether the measure is higher with the label. Always true for more than two classes."""


class GroupTests:
    """One least-squares test for each column of (people, measures). A measure's test skips those who lack it."""

    def __init__(self, measures: Array, design: Design, basis: Array) -> None:
        self.design, self.projection, count = design, Projection(basis), measures.shape[1]
        centred = design.responses - design.responses.mean(axis=0)
        self.label = orthonormal(self.projection.residuals(centred), least=_ROUNDING * np.linalg.norm(centred))
        self.effect_size, self.statistic, self._f, self._freedom = np.full((4, count), np.nan)
        self._unit = np.zeros(measures.shape, np.float32)
        """Each measure's residuals, scaled so that the product with a label gives its correlation."""
        self._overcount = np.ones(count)
        self._noise, self._measured = np.zeros((2, len(measures)))
        """For each person: the sum of their squared, standardised errors, and the number of measures in it."""
        if self.label.size:
            for having, columns in _by_who_has_them(measures):
                self._fit(measures, having, columns)

    @property
    def p_value(self) -> Array:
        """Each measure's own, two-sided."""
        return self._p_value(self._f)

    @property
    def cautious_p_value(self) -> Array:
        """The same, unless the people who weigh most in the label, such as a small class, are the noisiest.

        Least squares takes everyone to be equally noisy, and then finds far too much among the smallest p-values.
        """
        noise = self._noise / np.maximum(self._measured, 1)
        ratios, directions = np.linalg.eigh(self.label.T @ (self.label * noise[:, None]))
        by_chance = np.sqrt(2 * np.sum((self.label @ directions[:, -1]) ** 4) / np.isfinite(self._f).sum())
        # The ratio is a mean over the measures. It is squared to allow for those in which it is larger.
        return self._p_value(self._f / max(ratios[-1] - _STANDARD_ERRORS * by_chance, 1) ** 2)

    def observed(self) -> Draws:
        """Return the tests under the true labels."""
        rising = (self.statistic > 0) | (self.design.responses.shape[1] > 1)
        return Draws(np.nan_to_num(self._f / self._overcount)[None], rising[None])

    def critical(self, p_value: float) -> Array:
        """Return the strength that each measure needs for a p-value under this."""
        freedoms, place = np.unique(self._independent_freedom, return_inverse=True)
        return fdtri(self.label.shape[1], freedoms, 1 - p_value)[place]

    def null(self, permutations: int, seed: int) -> Iterator[Draws]:
        """Yield the tests under labels that follow only the confounds, in blocks of bounded size."""
        rng, (people, columns) = np.random.default_rng([seed, 4]), self.label.shape
        to_f = np.nan_to_num(self._freedom / columns / self._overcount).astype(np.float32)
        for block in blocks(permutations, columns * max(len(to_f), people), _STATISTICS_AT_ONCE):
            count = len(range(permutations)[block])
            drawn = self.projection.flipped(self.label, self.design.families, count, rng)
            labels = np.linalg.qr(drawn.swapaxes(0, 1)).Q.mT.astype(np.float32)  # (count, q, people)
            correlations = (labels.reshape(-1, people) @ self._unit).reshape(count, columns, -1)
            explained = np.minimum((correlations**2).sum(axis=1), 1 - _ROUNDING)
            rising = (correlations[:, 0] > 0) | (self.design.responses.shape[1] > 1)
            yield Draws(explained / (1 - explained) * to_f, rising)

    def _p_value(self, f: Array) -> Array:
        return fdtrc(self.label.shape[1], self._independent_freedom, f / self._overcount)

    @property
    def _independent_freedom(self) -> Array:
        return self._freedom * (self.design.families.max() + 1) / len(self.design)

    def _fit(self, measures: Array, having: Mask, columns: Indices) -> None:
        """Test the measures that the same people have."""
        everyone = self.projection.directions
        directions = everyone if having.all() else orthonormal(everyone * having[:, None], least=NEGLIGIBLE)

        def residuals(values: Array) -> Array:
            values = np.where(having[:, None], values, 0).astype(float)
            return values - directions @ (directions.T @ values)

        left_of_label, q = residuals(self.label), self.label.shape[1]
        label = orthonormal(left_of_label, least=np.sqrt(_LEAST_SHARE_OF_LABEL))
        freedom = having.sum() - directions.shape[1] - q
        if label.shape[1] < q or freedom < _FEWEST_DEGREES_OF_FREEDOM:
            return
        response = residuals(self.design.responses[:, -1:] - self.design.responses[:, -1].mean())[:, 0]
        unexplained = np.maximum(1 - (directions**2).sum(axis=1) - (label**2).sum(axis=1), _ROUNDING)
        for block in blocks(len(columns), len(having)):
            values = measures[:, columns[block]]
            left = residuals(values)
            lengths = np.linalg.norm(left, axis=0)
            varies = lengths > _ROUNDING * np.linalg.norm(values[having], axis=0)
            own, unit = columns[block][varies], left[:, varies] / lengths[varies]

            explained = np.minimum(((label.T @ unit) ** 2).sum(axis=0), 1 - NEGLIGIBLE)
            self._freedom[own], self._f[own] = freedom, explained / (1 - explained) * freedom / q
            if self.design.responses.shape[1] > 1:
                self.statistic[own], self.effect_size[own] = self._f[own], explained
            else:
                self.statistic[own] = t = np.sign(response @ unit) * np.sqrt(self._f[own])
                self.effect_size[own] = self.design.target.effect_size(t, freedom, float(np.linalg.norm(response)))
            errors = unit - label @ (label.T @ unit)
            self._noise += errors**2 @ (freedom / (1 - explained)) / unexplained
            self._measured += having * len(own)
            self._overcount[own] = _overcount(label, unit, self.design.families)
            self._unit[:, own] = unit * np.sqrt(q / np.sum(left_of_label**2))


def _by_who_has_them(measures: Array) -> Iterator[tuple[Mask, Indices]]:
    """Yield each set of people that is all that some measures have, with those measures."""
    incomplete = np.flatnonzero(np.isnan(measures.sum(axis=1)))
    groups: dict[bytes, list[int]] = {}
    for column, gaps in enumerate(np.packbits(np.isnan(measures[incomplete]), axis=0).T):
        groups.setdefault(gaps.tobytes(), []).append(column)
    for columns in groups.values():
        yield ~np.isnan(measures[:, columns[0]]), np.array(columns)


def _overcount(label: Array, unit: Array, families: Indices) -> Array:
    """Return how much relatives inflate each measure's F, by being alike in both the label and the measure.

    It is 1 + ρ Σ xᵢ xⱼ over the pairs of relatives, where ρ is their correlation in the measure (Moulton 1986).
    """
    sizes = np.bincount(families)
    related = np.flatnonzero(sizes[families] > 1)
    if not related.size:
        return np.ones(unit.shape[1])
    members = csr_array((np.ones(len(related)), (families[related], np.arange(len(related)))))

    def over_pairs(values: Array) -> Array:
        return ((members @ values[related]) ** 2).sum(axis=0) - (values[related] ** 2).sum(axis=0)

    alike_in_measure = np.clip(len(families) * over_pairs(unit) / np.sum(sizes * (sizes - 1)), 0, 1)
    return 1 + alike_in_measure * max(over_pairs(label).mean(), 0)
