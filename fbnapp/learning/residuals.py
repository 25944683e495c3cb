"""The adjusted correlation: how well scores follow a number, once the confounds are regressed out of both."""

from collections.abc import Callable, Sequence

import numpy as np

from fbnapp.arrays import Array
from fbnapp.learning import confounds as confounding
from fbnapp.learning.confounds import Confound
from fbnapp.learning.design import Design
from fbnapp.learning.engine import blocks
from fbnapp.learning.metrics import Estimate
from fbnapp.learning.numbers import beyond_rounding, centred_within, pearson_r
from fbnapp.learning.projection import Projection

_KNOTS = (0.1, 1 / 3, 2 / 3, 0.9)
"""A number can follow a confound far into its tails, where a class cannot, so the line bends there too."""


class Residuals:
    """What the confounds leave of a study's number."""

    def __init__(self, design: Design, confounds: Sequence[Confound]) -> None:
        self.design = confounding.stratified(design, confounds)
        self.basis = confounding.basis(confounds, self.design.strata, _KNOTS)
        self._projection = Projection(self.basis)
        self._residuals = beyond_rounding(self._projection.residuals(design.labels), design.labels)
        self.responses = self._residuals[:, None]

    @property
    def comparable(self) -> float:
        """The people in the strata, times the share of the number's variance there that the confounds leave."""
        if not self._residuals.any():
            return 0.0
        within = centred_within(self.design.labels, self.design.strata)
        freedom = len(self.design) - len(np.unique(self.design.strata))
        return float(freedom * (self._residuals @ self._residuals) / (within @ within))

    def never_compared(self) -> list[tuple[int, int]]:
        """A number has no classes to keep apart."""
        return []

    def estimate(self, scores: Array) -> Estimate:
        """Return the partial correlation of (repeats, people, 1) scores, averaged over the repeats."""
        left = (beyond_rounding(self._projection.residuals(own), own) for own in scores[..., 0])
        return Estimate.mean_of_defined([pearson_r(own, self._residuals) for own in left])

    def null(self, scores_for: Callable[[Array, int], Array], permutations: int, seed: int) -> Array:
        """Return that correlation for so many numbers that follow the confounds alone.

        ``scores_for`` takes (people, draws) numbers, and returns scores in that shape.
        """
        rng, null = np.random.default_rng([seed, 2]), np.zeros(permutations)
        for block in blocks(permutations, len(self.design)):
            drawn = self._projection.flipped(self.responses, self.design.families, len(null[block]), rng)[..., 0]
            scores = self._projection.residuals(scores_for(drawn, 0))
            lengths = np.linalg.norm(drawn, axis=0) * np.linalg.norm(scores, axis=0)
            null[block] = np.einsum("ij,ij->j", drawn, scores) / np.maximum(lengths, np.finfo(float).tiny)
        return null
